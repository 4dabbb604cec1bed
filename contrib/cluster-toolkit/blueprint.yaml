# SPDX-License-Identifier: GPL-3.0-or-later
# A Cluster Toolkit cluster with one calendar partition of H4D nodes; doc/toolkit.md has the steps.
---
blueprint_name: slurm-calendar

vars:
  project_id:  # Required.
  deployment_name: calendar
  slurm_cluster_name: calendar
  region: us-central1
  zone: us-central1-a
  # slurmcald and scalendar prove who they are with munge.
  enable_slurm_auth: false
  instance_image:
    project: schedmd-slurm-public
    family: slurm-gcp-6-12-hpc-rocky-linux-9

deployment_groups:
- group: primary
  modules:
  - id: network
    source: modules/network/vpc

  - id: cpu_nodeset
    source: community/modules/compute/schedmd-slurm-gcp-v6-nodeset
    use: [network]
    settings:
      name: cpu
      machine_type: n2-standard-4
      node_count_dynamic_max: 4
      enable_placement: false

  - id: cpu_partition
    source: community/modules/compute/schedmd-slurm-gcp-v6-partition
    use: [cpu_nodeset]
    settings:
      partition_name: cpu
      is_default: true

  # One nodeset for each machine type and zone. Its nodes are calendar-h4da-[0-15].
  - id: h4d_nodeset
    source: community/modules/compute/schedmd-slurm-gcp-v6-nodeset
    use: [network]
    settings:
      name: h4da
      machine_type: h4d-highmem-192
      disk_type: hyperdisk-balanced
      bandwidth_tier: gvnic_enabled
      on_host_maintenance: TERMINATE
      node_count_static: 0
      node_count_dynamic_max: 16
      enable_placement: false
      # Should the Toolkit's resume.py ever be given these nodes, it fails rather than start
      # on-demand VMs.
      instance_properties:
        reservationAffinity:
          consumeReservationType: SPECIFIC_RESERVATION
          key: compute.googleapis.com/reservation-name
          values: [no-such-reservation]

  - id: h4d_partition
    source: community/modules/compute/schedmd-slurm-gcp-v6-partition
    use: [h4d_nodeset]
    settings:
      partition_name: h4d
      exclusive: false
      suspend_time: -1
      resume_timeout: 1200
      partition_conf:
        ReqResv: "YES"

  - id: controller_account
    source: modules/project/service-account
    settings:
      name: controller
      project_roles:
      # The last is for slurm-calendar, and the rest for the Toolkit's own scripts.
      - compute.instanceAdmin.v1
      - iam.serviceAccountUser
      - logging.logWriter
      - monitoring.metricWriter
      - pubsub.admin
      - storage.objectAdmin
      - compute.futureReservationAdmin

  - id: controller_startup
    source: modules/scripts/startup-script
    settings:
      runners:
      - type: data
        source: $(ghpc_stage("slurm-calendar.tar.gz"))
        destination: /opt/slurm-calendar/source.tar.gz
      - type: data
        source: $(ghpc_stage("calendar.conf"))
        destination: /opt/slurm-calendar/calendar.conf
      - type: shell
        source: $(ghpc_stage("install-controller"))
        destination: install-controller.sh

  - id: login
    source: community/modules/scheduler/schedmd-slurm-gcp-v6-login
    use: [network]
    settings:
      machine_type: n2-standard-4

  - id: controller
    source: community/modules/scheduler/schedmd-slurm-gcp-v6-controller
    use: [network, cpu_partition, h4d_partition, login]
    settings:
      service_account_email: $(controller_account.service_account_email)
      slurm_conf_tpl: $(ghpc_stage("slurm.conf.tpl"))
      controller_startup_script: $(controller_startup.startup_script)
      controller_startup_scripts_timeout: 900
      login_startup_script: |
        #!/bin/bash
        ln -sf /opt/apps/slurm-calendar/bin/scalendar /usr/local/bin/
