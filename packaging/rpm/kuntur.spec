# For EL9 (with the CRB repository) and Fedora. scripts/package-rpm makes the source archive and runs rpmbuild.

# The static libraries must link with other versions of the compiler.
%global _lto_cflags %{nil}

Name:           kuntur
Version:        0.1.0
Release:        %{?kuntur_release}%{!?kuntur_release:1}%{?dist}
Summary:        High-throughput batch system that runs HTCondor's jobs
# MIT is for uPlot, in the dashboard. Two programs have glibc linked in.
License:        Apache-2.0 AND MIT AND LGPL-2.1-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 3.20
BuildRequires:  gawk
BuildRequires:  gcc
BuildRequires:  glibc-static
BuildRequires:  make
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libcurl) >= 7.62
BuildRequires:  pkgconfig(libevent_core) >= 2.1
BuildRequires:  pkgconfig(libevent_extra)
BuildRequires:  pkgconfig(libevent_openssl)
BuildRequires:  pkgconfig(libpcre2-8)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(openssl) >= 3
BuildRequires:  pkgconfig(sqlite3) >= 3.34
BuildRequires:  systemd-rpm-macros

Requires:       gawk
Requires(post): /usr/bin/systemd-sysusers
%{?systemd_ordering}
Provides:       bundled(js-uplot) = 1.6.32

%description
Kuntur runs the submit files, workflows and configuration of HTCondor, on one
machine or on thousands.

This package has the command "kuntur" and all the daemons. It can be installed
beside HTCondor.

%package condor
Summary:        HTCondor's names for Kuntur's commands
BuildArch:      noarch
Requires:       %{name} = %{version}-%{release}
Conflicts:      condor

%description condor
This package puts condor_submit, condor_q and the other names on the PATH, so
that scripts written for HTCondor use Kuntur.

%package devel
Summary:        ClassAd and client libraries of the Kuntur batch system
Requires:       %{name}%{?_isa} = %{version}-%{release}
Provides:       %{name}-static = %{version}-%{release}

%description devel
This package has the static libraries, headers and pkg-config files with which
a C program evaluates ClassAds, and submits and controls jobs.

%prep
%autosetup

%build
# With no build type, the flags are the distribution's alone.
%cmake -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_LIBDIR:PATH=%{_lib} -DKUNTUR_WERROR=OFF
%cmake_build

%install
%cmake_install
rm %{buildroot}%{_datadir}/doc/%{name}/*LICENSE*
install -d %{buildroot}%{_sysconfdir}/%{name}

%check
test "$(%{buildroot}%{_bindir}/kuntur eval -quiet '6 * 7')" = 42

%post
# No file belongs to the account, so it can be made from the installed description.
systemd-sysusers %{name}.conf || :
%systemd_post kuntur.service

%preun
%systemd_preun kuntur.service kuntur-jobs.service

%postun
# Jobs are in kuntur-jobs.service, and run on.
%systemd_postun_with_restart kuntur.service

%files
%license LICENSE src/web/ui/vendor/uPlot.LICENSE.txt
%dir %{_sysconfdir}/%{name}
%{_bindir}/kuntur
%{_libexecdir}/%{name}/
%{_unitdir}/kuntur.service
%{_unitdir}/kuntur-jobs.service
%{_sysusersdir}/%{name}.conf
%{_datadir}/%{name}/
%{_datadir}/doc/%{name}/
%{_mandir}/man1/kuntur.1*
%{_mandir}/man1/kuntur-*.1*
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/kuntur
%dir %{_datadir}/zsh
%dir %{_datadir}/zsh/site-functions
%{_datadir}/zsh/site-functions/_kuntur

%files condor
%{_bindir}/classad_*
%{_bindir}/condor_*
%{_mandir}/man1/classad_*.1*
%{_mandir}/man1/condor_*.1*
%{_datadir}/bash-completion/completions/classad_*
%{_datadir}/bash-completion/completions/condor_*
%{_datadir}/zsh/site-functions/_kuntur_condor

%files devel
%{_includedir}/%{name}/
%{_libdir}/libkuntur_*.a
%{_libdir}/pkgconfig/kuntur-*.pc

%changelog
* Mon Jan 04 2027 Kuntur maintainers - 0.1.0-1
- First package.
