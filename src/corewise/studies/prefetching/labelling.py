"""A job's result, with all that says what it was of. A stored result has only the names that it had then."""

from corewise.machine.measurement import Result
from corewise.studies.prefetching.energy import energy_of
from corewise.studies.prefetching.jobs import Setup, Simulation
from corewise.studies.prefetching.mix_job import MixSimulation
from corewise.studies.prefetching.totals import totals_of


def labelled(job: Simulation | MixSimulation, result: Result) -> Result:
    if isinstance(job, MixSimulation):
        cores = [
            core | {"trace": str(path), "prefetchers": _prefetchers(job, core)}
            for core, path in zip(result["cores"], job.files, strict=True)
        ]
        ipc = sum(core["ipc"] for core in cores)
        result = totals_of(cores, [1] * len(cores)) | {"ipc": ipc} | result | {"cores": cores}
    else:
        result = result | {"prefetchers": _prefetchers(job, result)}
    labels = {"prefetcher": job.prefetcher, "machine": job.machine.name, "seed": job.seed}
    run = labels | result | {"settings": job.settings}
    return run | {"energy": energy_of(run)}


def _prefetchers(job: Setup, result: Result) -> Result:
    accounts = {}
    for level, account in result["prefetchers"].items():
        names = [choice.name for choice in job.policies if choice.placement.level == level]
        accounts[level] = account | {"name": "+".join(names)}
        if "members" in account:
            members = zip(account["members"], names, strict=True)
            accounts[level]["members"] = [member | {"name": name} for member, name in members]
    return accounts
