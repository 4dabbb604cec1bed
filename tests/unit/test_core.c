// SPDX-License-Identifier: GPL-3.0-or-later
#include "test_core.h"

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

/* Calls that fill the C library's caches before anything is measured. */
#define WARM_UP 30000
/* What those caches may vary by, and less than 500 of the smallest blocks. */
#define HEAP_NOISE 8192

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

const char site[] = "Project=demo\n"
		    "ShareProjects=friend,ally\n"
		    "[Partition gpu]\nMachineType=a3-ultragpu-8g\nTemplate=t\nPrice=59.36\n"
		    "[Zone us-central1-b]\nNodes=b-[1-100]\n"
		    "[Zone us-central1-c]\nNodes=c-[1-16]\n"
		    "[Partition h4d]\nMachineType=h4d-standard-192\nTemplate=t\nPrice=10\n"
		    "[Zone us-central1-b]\nNodes=h-[1-300]\n"
		    "[Zone us-central1-c]\nNodes=i-[1-4]\nPrice=12\n"
		    "[Partition tpu]\nMachineType=ct6e-standard-4t\nTemplate=t\nPrice=7.5\n"
		    "[Zone us-east5-b]\nNodes=t-[1-64]\n"
		    "[Partition unpriced]\nMachineType=a4-highgpu-8g\nTemplate=t\n"
		    "[Zone us-east5-b]\nNodes=u-[1-4]\n";

static char *folder;

void scratch_empty(void)
{
	g_autoptr(GDir) entries = g_dir_open(scratch_folder(), 0, NULL);

	for (const char *name; (name = g_dir_read_name(entries));)
		unlink(scratch_path(name));
}

static void scratch_remove(void)
{
	scratch_empty();
	rmdir(folder);
}

const char *scratch_folder(void)
{
	if (!folder) {
		folder = g_dir_make_tmp("calendar-XXXXXX", NULL);
		atexit(scratch_remove);
	}
	return folder;
}

const char *scratch_path(const char *name)
{
	static char path[PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s", scratch_folder(), name);
	return path;
}

void scratch_write(const char *name, const void *bytes, ssize_t size)
{
	g_autofree char *next = g_strdup(scratch_path("next"));
	size_t length = size < 0 ? strlen(bytes) : (size_t)size;
	FILE *file = fopen(next, "we");

	CHECK(file, "%s", next);
	assert_int_equal(fwrite(bytes, 1, length, file), length);
	assert_int_equal(fclose(file), 0);
	assert_int_equal(rename(next, scratch_path(name)), 0);
}

bool config_from(const char *text, size_t size, struct config *config, struct text *why)
{
	scratch_write("calendar.conf", text, (ssize_t)size);
	return config_load(scratch_path("calendar.conf"), config, why);
}

time_t at(const char *rfc3339)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(rfc3339, NULL);

	CHECK(time, "%s", rfc3339);
	return g_date_time_to_unix(time);
}

void set_time_zone(const char *zone)
{
	setenv("TZ", zone, true);
	tzset();
}

char *fixture(const char *name)
{
	g_autofree char *path = g_build_filename(SOURCE_DIR, "tests/unit/fixtures", name, NULL);
	char *text = NULL;

	CHECK(g_file_get_contents(path, &text, NULL, NULL), "%s", path);
	return g_strchomp(text);
}

void *plugin_symbol(const char *plugin, const char *name)
{
	g_autofree char *path = g_build_filename(BUILD_DIR, plugin, NULL);
	void *handle = dlopen(path, RTLD_NOW), *symbol = handle ? dlsym(handle, name) : NULL;

	CHECK(symbol, "%s", dlerror());
	return symbol;
}

static size_t heap_in_use(void)
{
	if (__sanitizer_get_current_allocated_bytes)
		return __sanitizer_get_current_allocated_bytes();
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static int files_in_use(void)
{
	g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
	g_autofree char *maps = NULL;
	int count = 0;

	assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
	for (const char *map = maps; (map = strstr(map, scratch_folder())); map++)
		count++;
	while (g_dir_read_name(descriptors))
		count++;
	return count;
}

void check_no_leak(void (*call)(int serial), int count)
{
	for (int serial = 0; serial < WARM_UP; serial++)
		call(serial);

	int files = files_in_use();
	size_t heap = heap_in_use();

	for (int serial = 0; serial < count; serial++)
		call(serial);
	assert_in_range(heap_in_use(), 1, heap + HEAP_NOISE);
	assert_int_equal(files_in_use(), files);
}

int64_t random_between(int64_t least, int64_t most)
{
	static GRand *generator;

	if (!generator)
		generator = g_rand_new_with_seed(strtoul(getenv("TEST_SEED") ?: "1", NULL, 10));

	uint64_t high = g_rand_int(generator), bits = high << 32 | g_rand_int(generator);

	return least + (int64_t)(bits % (uint64_t)(most - least + 1));
}
