Name:           ibherald
Version:        0.1.0
Release:        1%{?dist}
Summary:        Tells hosts that an InfiniBand port or host has gone
License:        BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig jansson-devel libcurl-devel libevent-devel
BuildRequires:  opensm-devel openssl-devel rdma-core-devel selinux-policy-devel
Requires:       %{name}-libs = %{version}-%{release}

# OpenSM loads only a plugin that was built for its own version.
%global opensm_version %(sed -n 's/^.define OSM_VERSION "OpenSM \\([0-9.]*[0-9]\\).*/\\1/p' %{_includedir}/infiniband/opensm/osm_version.h | grep . || echo 0)

%description
The command that watches ibherald's events and explains them.

%package plugin
Summary:        The ibherald plugin for OpenSM
Requires:       %{name}-daemon = %{version}-%{release}
Requires:       opensm = %{opensm_version}
Requires:       (%{name}-selinux = %{version}-%{release} if selinux-policy-targeted)

%description plugin
Add "event_plugin_name ibherald" to /etc/rdma/opensm.conf to load it.

%package selinux
Summary:        The SELinux policy that lets OpenSM run ibherald
BuildArch:      noarch
Requires(post): policycoreutils selinux-policy-targeted
Requires(postun): policycoreutils

%description selinux
A policy module that gives ibherald's programs a domain of their own.

%package daemon
Summary:        The ibherald engine, and ibheraldd
Requires:       %{name} = %{version}-%{release}

%description daemon
The programs that the plugin starts, and the daemon that runs them without it.

%package libs
Summary:        The ibherald client library

%description libs
The library with which a program watches its peers.

%package verbs
Summary:        Makes unmodified RDMA programs stop waiting for a dead peer
Requires:       %{name}-libs = %{version}-%{release}

%description verbs
A library for LD_PRELOAD, which fails the queue pairs that lead to a dead peer.

%package devel
Summary:        Development files for the ibherald client library
Requires:       %{name}-libs = %{version}-%{release}

%description devel
The client library's header and manual pages.

%prep
%setup -q

%build
%configure
%make_build
make -C contrib/packaging/selinux -f %{_datadir}/selinux/devel/Makefile ibherald.pp

%install
%make_install
rm %{buildroot}%{_libdir}/*.la
install -Dm644 conf/ibherald.conf %{buildroot}%{_sysconfdir}/ibherald/ibherald.conf
install -Dm644 -t %{buildroot}%{_datadir}/selinux/packages contrib/packaging/selinux/ibherald.pp

%post selinux
semodule -i %{_datadir}/selinux/packages/ibherald.pp || :

%postun selinux
[ "$1" -ne 0 ] || semodule -r ibherald || :

# The other packages may have been unpacked before the module was there to label them.
%posttrans selinux
restorecon -iR /usr/lib64/ibherald %{_sbindir}/ibheraldd %{_sysconfdir}/ibherald /var/lib/ibherald || :

%files selinux
%{_datadir}/selinux/packages/ibherald.pp

%files
%{_bindir}/ibherald
%{_datadir}/bash-completion/completions/ibherald
%{_datadir}/doc/ibherald
%{_mandir}/man1/*

%files plugin
%{_libdir}/libibherald.so

%files daemon
%config(noreplace) %{_sysconfdir}/ibherald/ibherald.conf
%{_sbindir}/ibheraldd
%{_libdir}/ibherald
%{_prefix}/lib/systemd/system/ibheraldd.service
%{_mandir}/man8/*

%files libs
%license LICENSE
%{_libdir}/libibherald-client.so.*

%files verbs
%{_libdir}/libibherald-verbs.so
%{_libdir}/ibherald-verbs/

%files devel
%{_includedir}/ibherald
%{_libdir}/libibherald-client.so
%{_libdir}/libibherald-client.a
%{_libdir}/pkgconfig/ibherald-client.pc
%{_mandir}/man3/*
