"""From a graph and customers' records to the lift from a contact, lifetime values and scenarios."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dagkit.designs.lifetime import gates
from dagkit.designs.lifetime.customers import Customers, with_ids
from dagkit.designs.lifetime.gates import Prepared
from dagkit.designs.lifetime.grid import read_grid
from dagkit.designs.lifetime.logs import read_logs
from dagkit.designs.lifetime.models import (
    Fitted,
    allowing_for_extrapolation,
    fit_both,
    fit_conventional,
    sampled,
)
from dagkit.designs.lifetime.money import Money
from dagkit.designs.lifetime.options import FitOptions, LogOptions, ValueOptions
from dagkit.designs.lifetime.records import Records, keys
from dagkit.designs.lifetime.scenarios import Planner, flat, read_list, recent_periods, with_interval
from dagkit.errors import InputError, Refusal
from dagkit.findings import Finding, ticked
from dagkit.graph.model import Model
from dagkit.identify.lifetime import LifetimePlan, lifetime_plan
from dagkit.identify.plan import make_plan
from dagkit.options import choose
from dagkit.progress import working
from dagkit.results.analysis import Analysis
from dagkit.results.decision import DecisionOptions
from dagkit.results.estimand import Estimand
from dagkit.results.estimate import Estimate
from dagkit.tables.options import ReadOptions
from dagkit.tables.table import Table, open_table
from dagkit_estimators.lifetime import checks
from dagkit_estimators.lifetime.value import Forecast, Outlook, mean_chances

Tables = dict[str, Callable[[], pd.DataFrame]]

ASSUMES = (
    "a contact is decided before that period's purchase, for reasons unrelated to that period's wish to buy",
    "a contact acts only in its own period: nothing carries over, and no purchase is pulled forward",
    "contacts change neither the chance of leaving nor what a purchase earns",
)


def run(model: Model, data: Any, methods: Sequence[str], given: Mapping[str, Any]) -> Analysis:
    plan, options = lifetime_plan(model), choose(FitOptions, given)
    decision, valuing = choose(DecisionOptions, given), choose(ValueOptions, given)
    if not plan.identified and not options.descriptive:
        raise Refusal(*plan.findings)
    table = open_table(data, (*keys(model), *model.columns_of(model.outcomes[0])), choose(ReadOptions, given))
    records = _read(plan, table, choose(LogOptions, given))
    prepared = gates.prepare(records, plan, options.calendar)
    money = Money.of(model, prepared, decision, valuing)
    findings = [*records.findings, *gates.on_purchases(prepared.panel)]

    if options.descriptive:
        lead = sampled(fit_conventional(prepared.panel), options)
        estimates, details, tables = _described(lead, prepared, money, model)
        reason = "it describes what customers do under today's marketing, and says nothing of its effect"
    else:
        supplied = None
        if valuing.contact_list is not None:
            supplied, noticed = read_list(model, valuing.contact_list, table, prepared.customers)
            findings += noticed
        del table
        findings += gates.on_varying(plan, records.varying)
        findings += gates.on_contacts(prepared.panel, plan, records.period)
        findings += _on_options(model, options)
        if options.calendar == "auto" or (options.calendar == "graph" and model.time in model.graph):
            prepared = gates.with_waves(prepared)
        lead, other, compared = fit_both(prepared.panel, plan)
        lead = allowing_for_extrapolation(sampled(lead, options))
        findings += [*compared, *plan.findings]
        adjusted = (*records.traits, *(() if options.calendar == "none" else records.calendar))
        estimates = _estimates(plan, lead, other, adjusted)
        details, tables = _valued(lead, other, prepared, money, valuing, model, supplied)
        reason = _reason(plan, lead)

    names = lead.parameters(prepared, model.treatments)
    tables["parameters"] = partial(lead.parameter_table, names)
    if lead.draws:
        tables["draws"] = partial(lead.draw_table, names, model.treatments)
    estimates = [
        replace(e, tables=tables, findings=tuple(findings)) if e.method == "clv" else e for e in estimates
    ]
    details = _setting(plan, records, prepared, money, lead, options, valuing, decision) | details
    return Analysis(
        *(model, make_plan(model), "customers", tuple(estimates), estimates[0], reason),
        *(records.rows_read, records.rows_used, tuple(findings)),
        details=details,
    )


def _read(plan: LifetimePlan, table: Table, logs: LogOptions) -> Records:
    with working("Laying out the periods"):
        if logs.contacts is not None:
            return read_logs(plan.model, table, plan.causes, logs)
        for name in ("customer_table", "joined", "period_table"):
            if getattr(logs, name) is not None:
                message = f"`{name}` goes with logs, and there is no log of contacts"
                raise InputError.of(
                    "bad-option", message, "give `--contacts FILE`, or put the columns in the table"
                )
        return read_grid(plan.model, table, plan.causes, logs.period)


def _on_options(model: Model, options: FitOptions) -> Iterator[Finding]:
    if options.calendar == "none":
        message = (
            "calendar terms are off, so a season that raises both contacts and buying counts as an effect"
        )
        yield Finding("no-calendar", "warning", message, "leave out `--calendar none`")
    if model.cluster not in (None, model.unit):
        message = (
            f"`cluster: {model.cluster}` is not used: customers are taken to be independent of each other"
        )
        yield Finding(
            "dependent-rows", "warning", message, "the intervals are too narrow if they move together"
        )


def _reason(plan: LifetimePlan, lead: Fitted) -> str:
    channels = ticked(plan.model.treatments)
    if plan.backdoor:
        return f"the graph has a hidden cause of {channels}, so quote the model with targeting"
    if lead.name == "joint":
        return f"the data show a hidden cause of {channels}, so quote the model with targeting"
    if plan.randomised:
        return (
            f"the graph gives {channels} no confounder, as in a trial, so quote the model without targeting"
        )
    return "by the graph the firm uses only what is in the table, so quote the model without targeting"


def _estimates(
    plan: LifetimePlan, lead: Fitted, other: Fitted | None, adjusted: tuple[str, ...]
) -> list[Estimate]:
    channels, panel = plan.model.treatments, lead.fit.likelihood.panel
    fixed = tuple(f"{name} is fixed for each customer" for name in plan.hidden)
    fits = [(fitted, fitted.effects()) for fitted in (lead, other) if fitted]
    found = []
    for channel, name in enumerate(channels):
        contrast = name if len(channels) > 1 else None
        for fitted, figures in fits:
            rest = dict(figures[channel])
            lift, se = rest.pop("lift"), rest.pop("se")
            found.append(
                Estimate(
                    "clv" if fitted is lead else f"clv-{fitted.name}",
                    Estimand("active"),
                    lift["mean"],
                    se,
                    lift["low"],
                    lift["high"],
                    adjusted,
                    identified=fitted.name in ("joint", lead.name),
                    assumes=fixed if fitted.name == "joint" else (),
                    details={"model": fitted.name, **rest},
                    contrast=contrast,
                )
            )
        gap, se, shift = checks.naive(panel, channel)
        _, low, high = with_interval(gap, se).values()
        details = {"model": "naive", "probit_shift": {"mean": shift}}
        found.append(
            Estimate(
                "naive",
                Estimand("everyone", "association"),
                gap,
                se,
                low,
                high,
                (),
                False,
                (),
                details,
                contrast=contrast,
            )
        )
    return found


def _valued(
    lead: Fitted,
    other: Fitted | None,
    prepared: Prepared,
    money: Money,
    options: ValueOptions,
    model: Model,
    supplied: Any,
) -> tuple[dict[str, Any], Tables]:
    usual = fit_conventional(prepared.panel).fit
    with working("Valuing the customers"):
        conventional = Outlook.of(usual.likelihood, usual.rule, usual.population, money.horizon)
        planner = Planner(Forecast(lead.fit, money.horizon), money, options)
        values = conventional.purchases[:, 0] * money.earns
        customers = Customers(planner, prepared.customers, keys(model)[0], model.treatments, values)
        scenarios, segments = planner.scenarios(model.treatments, supplied), customers.segments()
    details = {
        "active": planner.forecast.outlook.active.sum(),
        "budget": planner.budget,
        "scenarios": scenarios,
        "conventional_value": values.sum(),
        "segments": segments,
        "ranking": customers.ranking(),
        "assumptions": ASSUMES,
    }
    tables: Tables = {"customers": customers.table, "points": customers.points}
    return details, tables | {"scenarios": partial(flat, scenarios), "segments": partial(flat, segments)}


def _described(
    lead: Fitted, prepared: Prepared, money: Money, model: Model
) -> tuple[list[Estimate], dict[str, Any], Tables]:
    fit, forecast = lead.fit, Forecast(lead.fit, money.horizon)
    chances, outlook = partial(mean_chances, forecast.panel), forecast.outlook
    se = float(fit.sd(chances)[0])
    chance, low, high = with_interval(float(chances(fit.population)[0]), se).values()
    estimate = Estimate(
        "clv", Estimand("everyone", "forecast"), chance, se, low, high, (), False, (), {"model": lead.name}
    )

    def table() -> pd.DataFrame:
        ends = forecast.intervals(np.ones((len(forecast.panel), 1)))
        columns = {"active": outlook.active, "chance": outlook.chances[:, 0]}
        columns |= {"chance_low": ends["baseline"][0], "chance_high": ends["baseline"][1]}
        values = outlook.purchases[:, 0], *ends["without"]
        columns |= {
            f"value{end}": v * money.earns for end, v in zip(("", "_low", "_high"), values, strict=True)
        }
        return with_ids(columns, keys(model)[0], prepared.customers)

    value = with_interval(*forecast.total(money.earns[:, None]))
    return [estimate], {"active": outlook.active.sum(), "value": value}, {"customers": table}


def _setting(
    plan: LifetimePlan,
    records: Records,
    prepared: Prepared,
    money: Money,
    lead: Fitted,
    options: FitOptions,
    valuing: ValueOptions,
    decision: DecisionOptions,
) -> dict[str, Any]:
    panel, channels = prepared.panel, plan.model.treatments
    a, b = lead.fit.population.beta
    features = zip(channels, plan.features(panel.weeks), plan.history, strict=True)
    return {
        "model": lead.name,
        "customers": len(panel),
        "periods": panel.periods,
        "period": records.period,
        "last_period": records.last,
        "traits": list(records.traits),
        "calendar": [] if options.calendar == "none" else list(records.calendar),
        "waves": prepared.waves,
        "fixed_hidden": plan.hidden,
        "history": {
            name: {"features": list(map(str, used)), "stated": stated is not None}
            for name, used, stated in features
        },
        "churn": a / (a + b),
        "posterior": {"method": options.posterior, "quadrature_drift": lead.fit.drift}
        | dict(lead.draws.checks if lead.draws else {}),
        "terms": {
            "measure": money.measure,
            "currency": decision.currency,
            "earns": money.earns.mean(),
            "costs": None if money.costs is None else dict(zip(channels, money.costs, strict=True)),
            "horizon": money.horizon.periods,
            "discount": valuing.discount,
            "recent_periods": recent_periods(panel),
        },
    }
