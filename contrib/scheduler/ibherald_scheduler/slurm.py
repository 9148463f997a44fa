"""Drains a Slurm node for a fault of its InfiniBand ports or its kernel, and undrains it.

Any host can give itself another's name. So a node's ports are the ones that first bore its name,
remembered by GUID, and any other claim is reported and not acted on. After replacing or adding
an adapter, run this once with --accept NODE.

The servers and their secrets come from the environment, as for the ibherald command.
"""
import argparse
import sys
from pathlib import Path

from . import policy, slurm_jobs
from .service import Failure, Waker, serve
from .slurm_drains import Handler, accept
from .slurm_silences import Silencer


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    policy.add_options(parser, "drains")
    parser.add_argument("--state-file", type=Path, metavar="FILE",
                        default=Path("/var/lib/ibherald-slurm/state.json"))
    parser.add_argument("--silence-for", type=policy.number(4, 86400), default=600,
                        metavar="SECONDS",
                        help="how long a silence of --silence lasts unless renewed (default: 600)")
    parser.add_argument("--verdict-dir", type=Path, metavar="DIR",
                        help="where --epilog keeps a file for each user (default: verdicts, "
                             "beside the state file)")
    instead = parser.add_argument_group("instead of draining").add_mutually_exclusive_group()
    instead.add_argument("--accept", metavar="NODE",
                         help="take the ports that are up and bear its name as NODE's, and exit")
    instead.add_argument("--silence", action="store_true",
                         help="as root on an engine's host, make Slurm's work planned work")
    instead.add_argument("--prolog", action="store_true",
                         help="check a job's hosts, and exit with 75 if it is to be requeued")
    instead.add_argument("--epilog", action="store_true", help="write the verdict on a job's run")
    return parser.parse_args()


def main() -> None:
    args = parse()
    try:
        if args.accept:
            accept(args)
        elif args.prolog:
            sys.exit(slurm_jobs.prolog(args))
        elif args.epilog:
            sys.exit(slurm_jobs.epilog(args))
        else:
            serve(Waker(), Silencer(args).look if args.silence else Handler(args).look)
    except (Failure, OSError, ValueError) as error:
        sys.exit(f"ibherald-slurm: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
