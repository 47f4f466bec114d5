import inspect
import textwrap

from corewise.cli.options import AsJson
from corewise.cli.output import print_json


def listing(as_json: AsJson = False) -> None:
    """List prefetchers, their settings, machines and studies."""
    from corewise.jit import storage_bits
    from corewise.machine.loading import PRESETS
    from corewise.prefetchers import CATALOGUE
    from corewise.studies.choices import parse_choices
    from corewise.studies.study_file import NAMED

    choices = [choice for name in CATALOGUE for choice in parse_choices(name)]
    prefetchers = [
        {
            "name": choice.name,
            "summary": inspect.cleandoc(choice.kind.__doc__ or "").partition("\n")[0],
            "storage_bytes": -(-storage_bits(choice.install(seed=0).prefetcher) // 8),
            "settings": choice.settings,
            "presets": choice.kind.presets,
        }
        for choice in choices
    ]
    if as_json:
        print_json({"prefetchers": prefetchers, "machines": list(PRESETS), "studies": list(NAMED)})
        return
    for choice, facts in zip(choices, prefetchers, strict=True):
        settings = [f"{key}={str(value).lower()}" for key, value in choice.settings.items()]
        presets = [f"presets: {', '.join(choice.kind.presets)}"] if choice.kind.presets else []
        print(f"{choice.name} ({facts['storage_bytes']:,} bytes)")
        for paragraph in str(facts["summary"]), " ".join(settings), *presets:
            print(textwrap.indent(textwrap.fill(paragraph, 76, break_on_hyphens=False), "    "))
    print(f"\nmachines: {', '.join(PRESETS)}\nstudies: {', '.join(NAMED)}")
