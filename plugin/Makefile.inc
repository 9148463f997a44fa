# The plugin looks for the engine in a folder beside itself, and the engine for
# the other two beside itself.
helperdir = $(libdir)/ibherald
helper_PROGRAMS =

include %D%/daemon/Makefile.inc
include %D%/doctor/Makefile.inc
include %D%/engine/Makefile.inc
include %D%/prober/Makefile.inc
include %D%/proto/Makefile.inc
include %D%/server/Makefile.inc
include %D%/tracker/Makefile.inc
if PLUGIN
include %D%/tap/Makefile.inc
endif
