"""The HTML page, and the claims as a table."""

import csv
from collections import Counter
from pathlib import Path

import jinja2

from heritable.experiments.claims import VERDICTS
from heritable.experiments.section import Section
from heritable.files import replacing


def heading(name: str, section: Section) -> str:
    kind, _, number = name.partition("-")
    return f"Figure {int(number)}. {section.title}" if kind == "figure" else section.title


def _number(value: float) -> str:
    text = f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.3g}"
    return text.replace("inf", "∞").replace("nan", "none")


def save_page(
    sections: dict[str, Section], runs: dict[str, list[int]], seed: int, path: Path
) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("heritable.experiments", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters["number"] = _number
    tally = Counter(claim.verdict for section in sections.values() for claim in section.claims)
    page = templates.get_template("page.html").render(
        sections=sections, runs=runs, seed=seed, heading=heading, verdicts=VERDICTS, tally=tally
    )
    with replacing(path, "w", encoding="utf-8") as file:
        file.write(page)


def save_claims(sections: dict[str, Section], path: Path) -> None:
    with replacing(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        about = ["section", "claim", "verdict", "measure", "requirement"]
        writer.writerow([*about, "case", "value", "low", "high", "case verdict"])
        for name, section in sections.items():
            for claim in section.claims:
                about = [name, claim.statement, claim.verdict, claim.measure, claim.requirement]
                for case, found in claim.cases.items():
                    numbers = [found.value, found.low, found.high]
                    writer.writerow([*about, case, *numbers, claim.judge(found)])
