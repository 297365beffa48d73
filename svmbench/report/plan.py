"""What `run --dry-run` prints. It needs no pandas, so that it answers quickly."""

from svmbench._util.wording import count_of, printable
from svmbench.config import Config
from svmbench.runner.plan import make_plan


def print_plan(config: Config) -> None:
    plan = make_plan(config)
    trials = [trial.name for trial in plan.trials]
    total = (
        f"{count_of(len(trials), 'trial')} on {count_of(len(plan.problems), 'problem')}, with up "
        f"to {count_of(config.repeats, 'timed repeat')} each and {config.limits.time:g} s a solve."
    )
    print("\n".join(map(printable, [*plan.datasets.values(), "", *trials, "", total])))
