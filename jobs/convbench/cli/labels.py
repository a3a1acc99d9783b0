"""`labels`: hand people a sample of verdicts to check, and take their answers back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from convbench.cli import options
from convbench.cli.score import Labels, Verdicts, gather
from convbench.cli.session import configured, require_store, show, writing
from convbench.errors import InputError
from convbench.wording import counted

if TYPE_CHECKING:
    from convbench.config import Config


def labels(
    to: Annotated[str | None, Option("--to", help="Write a sheet to fill in, such as labels.csv.")] = None,
    source: Annotated[Path | None, Option("--from", help="Read a filled sheet into the store.")] = None,
    size: Annotated[int, Option("--size", min=1, help="How many verdicts the sheet holds.")] = 200,
    store: options.Store = None,
    config: options.ConfigFile = None,
    verdicts: Verdicts = None,
    labelled: Labels = None,
    version: options.Version = None,
    judges: options.Judges = None,
    as_json: options.Json = False,
) -> None:
    """Check the judge against people: write a blind random sample of verdicts, or read it back."""
    if (to is None) == (source is None):
        raise InputError("Give either --to SHEET, to write a sample, or --from SHEET, to read it back.")
    if source and (verdicts or labelled):
        raise InputError("--from saves labels in a store. Beside --verdicts, give `score` --labels SHEET.")
    if to:
        _require_new(to)

    from convbench.scoring.labels import label_sheet
    from convbench.sheets import sheet_bytes
    from convbench.store.files import write_file

    settings = configured(locals())
    if source:
        count = _save(source, settings, version)
        show({"labels": count}, f"Saved {counted(count, 'label')}. `convbench score` now uses them.", as_json)
    elif to:
        sheet = label_sheet(gather(settings, verdicts, labelled, version), size, settings.seed)
        write_file(to, sheet_bytes(sheet, to))
        then = f"score --verdicts {verdicts} --labels {to}" if verdicts else f"labels --from {to}"
        text = (
            f"Wrote {counted(len(sheet), 'verdict')} to {to}. Put yes or no in the passed column of "
            f"every row, then run: convbench {then}"
        )
        show({"sheet": to, "verdicts": len(sheet)}, text, as_json)


def _require_new(sheet: str) -> None:
    from convbench.store.files import absolute, check_target
    from convbench_udfs.files import Folder

    check_target(sheet, [])
    folder, _, name = absolute(sheet).rpartition("/")
    if Folder(folder or "/").read(name) is not None:
        raise InputError(f"{sheet} exists, and may hold someone's labels. Name another file, or delete it.")


def _save(sheet: Path, config: "Config", version: int | None) -> int:
    if not sheet.is_file():
        raise InputError(f"There is no file {sheet}.")
    require_store(config)
    with writing(config, "labels") as run:
        from convbench.pipeline.results import read_evidence, save_labels
        from convbench.scoring.labels import read_labels

        found = read_labels(sheet, read_evidence(run.store, config, version))
        save_labels(run.store, found.astype({"requirement": int}))
    return len(found)
