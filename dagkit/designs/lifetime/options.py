"""The options of `clv`."""

from dataclasses import dataclass

from dagkit.designs.horizon import HorizonOptions
from dagkit.options import option

DAYS = {"day": 1.0, "week": 7.0, "month": 365.25 / 12, "quarter": 365.25 / 4}
LONGEST_HORIZON = 4000


@dataclass(frozen=True)
class LogOptions:
    contacts: object = option(
        None, object, "The log of contacts sent. The table is then the log of purchases.", metavar="FILE"
    )
    period: str | None = option(
        None, str, "The length of a period. Default: the table's own; for logs, a week.", choices=tuple(DAYS)
    )
    customer_table: object = option(
        None, object, "With logs: a row for each customer, with their traits.", metavar="FILE"
    )
    joined: str | None = option(None, str, "The customer table's column with the date on which each joined.")
    period_table: object = option(
        None, object, "With logs: a row for each date, with the calendar terms.", metavar="FILE"
    )


@dataclass(frozen=True)
class FitOptions:
    calendar: str = option(
        "auto",
        str,
        "Calendar terms: the graph's and any waves of contact, the graph's alone, or none.",
        choices=("auto", "graph", "none"),
    )
    posterior: str = option(
        "laplace", str, "A normal approximation, or importance draws.", choices=("laplace", "draws")
    )
    draws: int = option(1000, int, "How many posterior draws to take.", low=100, high=100_000)
    descriptive: bool = option(False, bool, "Give lifetime values alone, with no effect of marketing.")


@dataclass(frozen=True)
class ValueOptions:
    discount: float = option(0.1, float, "The yearly discount rate, such as 0.1 for 10%.", low=0, high=1)
    costs: object = option(
        None, object, "The cost of a contact in each channel, as email=0.02,mail=0.6.", metavar="CHANNEL=COST"
    )
    budget: float | None = option(
        None, float, "The spend allowed, or without a cost the contacts. Default: today's.", low=0
    )
    fewer: float = option(0.2, float, "The share of contacts cut in one scenario.", low=0, high=1)
    move: float = option(0.2, float, "The share of a channel's spend to move to the other.", low=0, high=1)
    contact_list: object = option(
        None, object, "A table of the customers to contact, as a further scenario.", metavar="FILE"
    )


GROUPS = (LogOptions, FitOptions, HorizonOptions, ValueOptions)
