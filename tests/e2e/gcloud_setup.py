# SPDX-License-Identifier: GPL-3.0-or-later
"""Points gcloud at a sandbox's emulator, for the tests and the benchmark."""

import os


def gcloud_environment(cluster, program):
    cluster.path("token").write_text(cluster.env["SIM_TOKEN"])
    settings = {"CONFIG": "gcloud-config", "AUTH_ACCESS_TOKEN_FILE": "token",
                "API_ENDPOINT_OVERRIDES_COMPUTE": cluster.env["SIM_ENDPOINT"] + "/",
                "CORE_PROJECT": "demo-project", "CORE_CHECK_GCE_METADATA": "false",
                "CORE_DISABLE_USAGE_REPORTING": "true", "CORE_DISABLE_PROMPTS": "1",
                "COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true", "SURVEY_DISABLE_PROMPTS": "true",
                "PYTHON": os.path.join(os.path.dirname(program), "python3")}
    return {f"CLOUDSDK_{name}": value for name, value in settings.items()}
