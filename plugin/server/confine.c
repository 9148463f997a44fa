/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef HAVE_LINUX_LANDLOCK_H
#include <linux/landlock.h>
#endif

#include "plugin/proto/child.h"
#include "plugin/server/confine.h"

size_t raise_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

static void become(const char *user)
{
	const struct passwd *entry = getpwnam(user);

	if (!entry || !entry->pw_uid) {
		say("user %s %s; set user in [server]", user, entry ? "is root" : "does not exist");
		exit(1);
	}
	if (setgroups(0, NULL) < 0 || setresgid(entry->pw_gid, entry->pw_gid, entry->pw_gid) < 0 ||
	    setresuid(entry->pw_uid, entry->pw_uid, entry->pw_uid) < 0) {
		say("cannot become user %s: %s", user, strerror(errno));
		exit(1);
	}
}

/*
 * The umad device is of no use unless it is opened for writing. On kernels with Landlock, this
 * prevents that even where the device's mode lets everyone open it.
 */
static void forbid_writing(void)
{
#if defined(HAVE_LINUX_LANDLOCK_H) && defined(SYS_landlock_create_ruleset)
	uint64_t handled = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_EXECUTE |
			   LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE;
	long ruleset = syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (ruleset >= 0) {
		syscall(SYS_landlock_restrict_self, ruleset, 0);
		close((int)ruleset);
	}
#endif
}

void confine(const char *user)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct none[2] = { { 0 } };

	if (!geteuid())
		become(user);
	/* Not dumpable, so that others of the same user cannot read its secrets. */
	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0 || chdir("/") < 0) {
		say("cannot give up its privileges: %s", strerror(errno));
		exit(1);
	}
	forbid_writing();
	child_follow_parent();
}
