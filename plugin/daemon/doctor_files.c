// SPDX-License-Identifier: GPL-3.0-or-later
/* The doctor's checks of the controller's files. Whoever can write one of them can spend money. */
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/doctor_exam.h"

#define SUBMIT_PLUGIN "job_submit_calendar.so"
#define SPANK_PLUGIN "spank_calendar.so"
#define INCLUDES_DEEPEST 8

#define OTHERS_WRITE (S_IWGRP | S_IWOTH)

static char *beside(const char *file, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(file);

	return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

static char *find_plugin(const struct exam *exam, const char *name)
{
	g_auto(GStrv) folders = g_strsplit(exam->slurm->plugindir, ":", -1);

	for (char **folder = folders; *folder && !g_path_is_absolute(name); folder++) {
		g_autofree char *path = g_build_filename(*folder, name, NULL);

		if (!access(path, F_OK))
			return g_steal_pointer(&path);
	}
	return g_strdup(name);
}

static bool read_at(FILE *file, uint64_t offset, void *object, size_t size)
{
	return !fseeko(file, (off_t)offset, SEEK_SET) && fread(object, size, 1, file) == 1;
}

static bool read_section(FILE *file, unsigned index, ElfW(Shdr) * section)
{
	ElfW(Ehdr) header;

	return read_at(file, 0, &header, sizeof(header)) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) && index < header.e_shnum &&
	       read_at(file, header.e_shoff + index * sizeof(*section), section, sizeof(*section));
}

/* dlopen() would not do: a hardened build binds at once to symbols that only Slurm's programs have.
 */
static bool read_version(FILE *file, uint32_t *version)
{
	static const char wanted[] = "plugin_version";
	ElfW(Shdr) symbols = { 0 }, names, data;
	char name[sizeof(wanted)];
	ElfW(Sym) symbol;

	for (unsigned index = 0; symbols.sh_type != SHT_DYNSYM; index++)
		if (!read_section(file, index, &symbols))
			return false;
	if (!read_section(file, symbols.sh_link, &names))
		return false;
	for (uint64_t at = 0;
	     at < symbols.sh_size && read_at(file, symbols.sh_offset + at, &symbol, sizeof(symbol));
	     at += sizeof(symbol))
		if (read_at(file, names.sh_offset + symbol.st_name, name, sizeof(name)) &&
		    !memcmp(name, wanted, sizeof(name)))
			return read_section(file, symbol.st_shndx, &data) &&
			       read_at(file, data.sh_offset + symbol.st_value - data.sh_addr,
				       version, sizeof(*version));
	return false;
}

/* Slurm wants the micro number to match too, except in a SPANK plugin. */
static void check_plugin(struct exam *exam, const char *name, bool is_spank)
{
	static const char fix[] = "install the package built for this release of Slurm";
	g_autofree char *path = find_plugin(exam, name);
	FILE *file = g_path_is_absolute(path) ? fopen(path, "re") : NULL;
	uint32_t version;

	if (!file) {
		exam_problem(exam, fix, "%s cannot be read: %s", name,
			     g_path_is_absolute(path) ? g_strerror(errno)
						      : "it is not in PluginDir");
		return;
	}
	if (read_version(file, &version)) {
		struct word series = word("%u.%02u.", SLURM_VERSION_MAJOR(version),
					  SLURM_VERSION_MINOR(version));
		struct word built = word("%s%u", series.s, SLURM_VERSION_MICRO(version));
		const char *running = exam->slurm->version;

		if (!has_prefix(running, is_spank ? series.s : built.s) ||
		    (!is_spank && g_ascii_isdigit(running[strlen(built.s)])))
			exam_problem(exam, fix, "%s was built for Slurm %s, but slurmctld is %s",
				     path, built.s, running);
	} else {
		exam_problem(exam, fix, "%s is not a plugin of Slurm", path);
	}
	fclose(file);
}

static char *find_in_plugstack(const char *file, int depth);

static char *find_in_included(const char *file, const char *pattern, int depth)
{
	g_autofree char *absolute = beside(file, pattern);
	char *found = NULL;
	glob_t matches;

	if (depth > INCLUDES_DEEPEST || glob(absolute, 0, NULL, &matches))
		return NULL;
	FOR_EACH(match, matches.gl_pathv, matches.gl_pathc)
		if (!found)
			found = find_in_plugstack(*match, depth);
	globfree(&matches);
	return found;
}

/* Our plugin as the file names it, or NULL. */
static char *find_in_plugstack(const char *file, int depth)
{
	g_autofree char *contents = NULL;
	g_auto(GStrv) lines = NULL;
	char *found = NULL;

	if (!g_file_get_contents(file, &contents, NULL, NULL))
		return NULL;
	lines = g_strsplit(contents, "\n", -1);
	for (char **line = lines; *line && !found; line++) {
		char *rest, *keyword = strtok_r(*line, " \t\r", &rest);
		char *path = keyword && *keyword != '#' ? strtok_r(NULL, " \t\r#", &rest) : NULL;

		if (path && same(keyword, "include"))
			found = find_in_included(file, path, depth + 1);
		else if (path && g_str_has_suffix(path, SPANK_PLUGIN))
			found = g_strdup(path);
	}
	return found;
}

static void check_plugins(struct exam *exam)
{
	const slurm_conf_t *slurm = exam->slurm;
	g_autofree char *plugstack =
		beside(slurm->slurm_conf, slurm->plugstack ? slurm->plugstack : "plugstack.conf");
	g_autofree char *spank = find_in_plugstack(plugstack, 0);

	exam_check(exam, SUBMIT_PLUGIN);
	check_plugin(exam, SUBMIT_PLUGIN, false);
	exam_check(exam, SPANK_PLUGIN);
	if (spank)
		check_plugin(exam, spank, true);
	else
		exam_problem(exam,
			     "add the line \"optional " SPANK_PLUGIN "\" to it, on every host",
			     "%s does not load " SPANK_PLUGIN, plugstack);
}

static void check_mode(struct exam *exam, const char *path, mode_t forbidden)
{
	g_autofree char *chmod =
		g_strdup_printf("chmod %s %s", forbidden & S_IROTH ? "g-w,o=" : "go-w", path);
	g_autofree char *chown = g_strdup_printf("chown %s %s", exam->slurm->slurm_user_name, path);
	struct stat status;

	if (stat(path, &status))
		exam_problem(exam, "correct its path in calendar.conf", "%s: %s", path,
			     g_strerror(errno));
	else if (status.st_uid && status.st_uid != exam->slurm->slurm_user_id)
		exam_problem(exam, chown, "%s belongs to neither root nor SlurmUser", path);
	else if (status.st_mode & forbidden)
		exam_problem(exam, chmod, "%s has mode %03o, so that others can %s it", path,
			     status.st_mode & ACCESSPERMS,
			     status.st_mode & OTHERS_WRITE ? "change" : "read");
}

static void check_program(struct exam *exam, const char *key, const char *path)
{
	if (!*path)
		return;
	exam_check(exam, "%s", key);
	check_mode(exam, path, OTHERS_WRITE);
	if (access(path, X_OK))
		exam_problem(exam, "make it executable by SlurmUser", "%s cannot be run", path);
}

void examine_safeguards(struct exam *exam)
{
	const struct config *config = &exam->config;
	const char *key = *config->credentials_file ? config->credentials_file
						    : g_getenv("GOOGLE_APPLICATION_CREDENTIALS");
	char path[PATH_SIZE];

	check_plugins(exam);
	config_path(path);
	exam_check(exam, "calendar.conf: mode");
	check_mode(exam, path, OTHERS_WRITE);
	exam_check(exam, "StateDir");
	check_mode(exam, config->state_dir, OTHERS_WRITE);
	if (key && *key && !*config->token_command) {
		exam_check(exam, "credentials file");
		check_mode(exam, key, OTHERS_WRITE | S_IROTH);
	}
}

void examine_other_files(struct exam *exam)
{
	g_autofree struct config *edited = g_new0(struct config, 1);
	char path[PATH_SIZE];
	struct text why;

	config_path(path);
	exam_check(exam, "calendar.conf");
	if (!config_load(path, edited, &why))
		exam_problem(exam, "correct it before slurmcald is next started", "%s", why.s);
	else if (memcmp((const char *)edited, (const char *)&exam->config, sizeof(*edited)) != 0)
		exam_problem(exam, "reload slurmcald, and read its log if this finding stays",
			     "%s is not the configuration in force", path);
	check_program(exam, "SiteResumeProgram", exam->config.site_resume_program);
	check_program(exam, "NoticeProgram", exam->config.notice_program);
}
