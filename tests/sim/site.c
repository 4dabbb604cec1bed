// SPDX-License-Identifier: GPL-3.0-or-later
#include "site.h"

#include <stdlib.h>

#include "google.h"

struct site site;

static const char calendar_conf[] =
	"Project=" PROJECT "\nMaxBookingCost=6000\nMonthlyBudget=100000\nStateDir=%s\n"
	"ShareProjects=friends-project\n"
	"[Partition a3]\nMachineType=a3-ultragpu-8g\nTemplate=a3\n"
	"[Zone us-central1-b]\nNodes=a3b-[1-3]\nPrice=40\n"
	"[Zone us-central1-c]\nNodes=a3c-[1-3]\nPrice=44\n"
	"[Partition h4d]\nMachineType=h4d-standard-192\nTemplate=h4d\nPrice=30\n"
	"[Zone us-central1-b]\nNodes=h4d-[1-3]\n"
	"[Partition v6e]\nMachineType=ct6e-standard-4t\nTemplate=v6e\nPrice=25\n"
	"[Zone us-east5-b]\nNodes=v6e-[1-3]\n"
	"[Partition "
	"v5e]\nMachineType=v5litepod-batch\nRuntimeVersion=v2-alpha-tpuv5-lite\nPrice=12\n"
	"[Zone us-west4-a]\nNodes=v5e-[1-4]\n";

void site_prepare(const char *parent)
{
	g_autofree char *folder = g_mkdtemp(g_build_filename(parent, "XXXXXX", NULL));
	g_autofree char *path = g_build_filename(folder, "calendar.conf", NULL);
	g_autofree char *text = g_strdup_printf(calendar_conf, folder);
	struct text why = { 0 };

	if (!g_file_set_contents(path, text, -1, NULL) || !config_load(path, &site.config, &why))
		g_error("%s: %s", path, why.s);
}

int64_t latency_ms(void)
{
	return spread(1, site.latency_ms);
}

static void make_template(const struct partition *partition)
{
	g_autofree char *body = g_strdup_printf(
		"{'name':'%s','properties':{'machineType':'%s','disks':[{'boot':true,"
		"'autoDelete':true,'initializeParams':{'sourceImage':'global/images/slurm'}}],"
		"'networkInterfaces':[{}]}}",
		partition->template,
		same(partition->name, site.broken_partition) ? "a4-highgpu-8g"
							     : partition->machine);

	if (!google_call("POST", "global/instanceTemplates", body))
		g_error("the emulator has refused %s", body);
	site.templates++;
}

static void choose_switches(void)
{
	static const char *const switches[] = {
		"refusal http",
		"refusal http-503",
		"refusal declined",
		"vm-refusal http",
		"vm-refusal operation",
		"late-cancel operation",
		"request-id forgotten",
		"request-id unless-failed",
		"project-numbers on",
		"provisioning-overrun 10m",
		"early-reservation CREATING",
		"vms-end-early 2m",
		"page-size 2",
		"operations-kept 1m",
		"wait-returns-early on",
		"new-fields on",
		"new-enums on",
		"sparse-replies on",
	};

	FOR_EACH(setting, switches, COUNT_OF(switches))
		if (chance(10))
			google_fault("switch %s", *setting);
}

static void vary(void)
{
	struct config *config = &site.config;

	if (chance(40))
		config->monthly_budget = between(1500, 4000) * MONEY_UNIT;
	if (chance(15))
		config->user_budget = between(1500, 3000) * MONEY_UNIT;
	config->approval_threshold = chance(25) ? 1500 * MONEY_UNIT : NO_CAP;
	site.settings.suspend_timeout = ONE_OF(time_t, 1, 30, 300);
	site.settings.resume_timeout = ONE_OF(time_t, 300, 600, 1800);
	site.settings.has_accounting = chance(50);
	site.slurmd_timeout = ONE_OF(time_t, 60, 300);
	site.returns_to_service = chance(70);
	site.idles_on_suspend = chance(70);
	site.boot_ms = ONE_OF(int64_t, 300, 300, MINUTES(2));
	site.latency_ms = ONE_OF(int64_t, 4, 50, 50, 400);
	site.broken_partition = chance(4) ? ONE_OF(const char *, "a3", "h4d", "v6e") : NULL;
	world.pace = chance(5) ? 1 : world.pace;
}

void site_choose(bool is_plain)
{
	site.config.monthly_budget = 100000 * MONEY_UNIT;
	site.config.user_budget = NO_CAP;
	site.config.approval_threshold = 2000 * MONEY_UNIT;
	site.settings = (struct cluster_settings){ .name = CLUSTER,
						   .suspend_timeout = 30,
						   .resume_timeout = 600 };
	site.slurmd_timeout = 300;
	site.returns_to_service = site.idles_on_suspend = true;
	site.boot_ms = MINUTES(1);
	site.latency_ms = 20;
	site.templates = 0;
	site.broken_partition = NULL;
	if (!is_plain)
		vary();
}

void site_set_up_google(bool is_plain)
{
	if (!is_plain)
		choose_switches();
	FOR_EACH(partition, site.config.partitions, site.config.partition_count)
		if (*partition->template)
			make_template(partition);
}
