# SPDX-License-Identifier: GPL-3.0-or-later
# Build with "rpmbuild -tb" on the tarball of "make dist", where the cluster's slurm-devel is
# installed. A job_submit plugin must match Slurm's whole version, a SPANK plugin its release.
%{!?slurm_version: %global slurm_version %(rpm -q --quiet slurm-devel && rpm -q --qf '%%{VERSION}' slurm-devel || echo 0)}
%global slurm_release %(echo %{slurm_version} | cut -d. -f1,2)

Name:           slurm-calendar
Version:        0.1.0
Release:        1.slurm%{slurm_version}%{?dist}
Summary:        Google Cloud calendar-mode reservations for Slurm (controller)
License:        GPL-3.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(glib-2.0)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libevent)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(munge)
BuildRequires:  pkgconfig(openssl)
BuildRequires:  pkgconfig(smartcols)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  scdoc
BuildRequires:  slurm-devel >= 22.05
BuildRequires:  systemd-rpm-macros
BuildRequires:  tzdata

Requires:       %{name}-client%{?_isa} = %{version}-%{release}
Requires:       ca-certificates
Requires:       slurm-slurmctld%{?_isa} = %{slurm_version}
Requires:       tzdata
%{?systemd_requires}

%description
slurm-calendar turns Slurm jobs into Compute Engine calendar-mode reservation
requests, and runs the jobs on the machines that were reserved.

This package belongs on the host of slurmctld. It holds the daemon, the
job_submit plugin and the resume program. slurmctld refuses a plugin built for
any other version of Slurm, so an upgrade of Slurm needs this package rebuilt.

%package client
Summary:        Google Cloud calendar-mode reservations for Slurm (login and compute nodes)
Requires:       slurm%{?_isa} >= %{slurm_release}
Conflicts:      slurm%{?_isa} >= %{slurm_release}.999

%description client
slurm-calendar turns Slurm jobs into Compute Engine calendar-mode reservation
requests, and runs the jobs on the machines that were reserved.

This package belongs on login and compute nodes. It holds the scalendar command
and the SPANK plugin, which adds the options to sbatch and guards the nodes.

%prep
%autosetup

%build
%configure --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install unitdir=%{_unitdir}
find %{buildroot} -name '*.la' -delete
install -D -m 644 contrib/packaging/calendar.conf %{buildroot}%{_sysconfdir}/slurm/calendar.conf

%check
%make_build check

%post
%systemd_post slurmcald.service

%preun
%systemd_preun slurmcald.service

%postun
%systemd_postun_with_restart slurmcald.service

%files
%{_docdir}/%{name}
%{_libdir}/slurm/job_submit_calendar.so
%{_libexecdir}/%{name}
%{_sbindir}/slurmcald
%{_unitdir}/slurmcald.service

%files client
%license COPYING
%config(noreplace) %{_sysconfdir}/slurm/calendar.conf
%{_bindir}/scalendar
%{_datadir}/bash-completion
%{_libdir}/slurm/spank_calendar.so
%{_mandir}/man*/*
