"""`odebench` compares methods on ODEBench; `terms` checks the terms and errors of two classic systems."""

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.dynamics import odebench, systems, terms
from benchmarks.records import append_record, read_records
from benchmarks.reports.markdown import markdown_table


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dynamics", description=__doc__)
    parser.add_argument("study", choices=["odebench", "terms"])
    parser.add_argument(
        "--seeds", type=int, metavar="N", help="use the seeds 0 to N - 1 (default: 1; 5 for terms)"
    )
    parser.add_argument("--seconds", type=float, default=10.0, help="for each fit (default: 10)")
    parser.add_argument("--methods", nargs="+", choices=odebench.METHODS, default=["rgp", "pysindy"])
    parser.add_argument("--noises", nargs="+", type=float, default=[0.0, 0.03])
    parser.add_argument(
        "--systems", type=Path, help="a JSON list of other systems, each with id, rhs and init"
    )
    parser.add_argument("--only", nargs="+", default=[], help="ids of systems, or tuning or held-out")
    parser.add_argument(
        "--results", type=Path, default=Path("results/odebench.jsonl"), help="runs in it are kept"
    )
    options = parser.parse_args(arguments)
    if options.study == "terms":
        heads = ["system", "noise", "seeds", "right terms", "and within 3 errors", "most s"]
        print(markdown_table(heads, [*terms.rows(options.seeds or 5, options.seconds)]))
        return
    chosen = [
        each
        for each in systems.odebench(options.systems)
        if not options.only or {each.name, each.half} & {*options.only}
    ]
    if not chosen:
        parser.error(f"no system is named {' or '.join(options.only)}")
    options.results.parent.mkdir(parents=True, exist_ok=True)
    done, records = read_records(options.results), []
    with threadpool_limits(1):
        for seed, noise, known, method in product(
            range(options.seeds or 1), options.noises, chosen, options.methods
        ):
            run = method, known, noise, seed, options.seconds
            if (record := done.get(odebench.key_of(*run))) is None:
                append_record(options.results, record := odebench.run(*run))
            records.append(record)
    print(odebench.report(records))


if __name__ == "__main__":
    main()
