"""File a measurement under every run that it holds for, though only one of them took it."""

from dataclasses import replace

from specsweep.store import contents, records
from specsweep.sweep.planning import Plan


def share_measurements(plan: Plan) -> bool:
    """Copy results, and failures too. Returns whether anything was written."""
    inventory, folder = plan.inventory, plan.inventory.folder
    lacking = {
        measurement.stem(run): (measurement, run)
        for run in plan.job.runs
        for measurement in plan.lacking(run)
        if not measurement.needs_training
    }
    failed = {
        measurement.about(run): inventory.failures[stem]
        for stem, (measurement, run) in lacking.items()
        if stem in inventory.failures
    }
    written = False
    for stem, (measurement, run) in lacking.items():
        about = measurement.about(run)
        if source := inventory.measured_about.get(about):
            for path, content in contents.refiled(measurement, run, folder.read(source)).items():
                folder.write(path, content)
            if stem in inventory.failures:
                folder.remove(records.failure_path(stem))
            written = True
        elif about in failed and stem not in inventory.failures:
            copy = replace(failed[about], run_id=run.run_id, stem=stem, settings=run.to_json())
            records.write_record(folder, copy)
            written = True
    return written
