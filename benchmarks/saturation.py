"""Record the waits and the planted facts that the Workshop shows when no model is connected."""

import json
import os
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

from memoire import OpenAIModel
from memoire.workshop.depth import survey
from tests.local_model import NAME, local_model

RECORDING = Path(__file__).resolve().parents[1] / "memoire" / "data" / "saturation.json"


def main() -> None:
    with local_model(4096) as url:
        measured = survey(OpenAIModel(NAME, base_url=url), "en", limit=60)
    labelled = replace(
        measured,
        model="SmolLM2-360M-Instruct",
        day=date.today().isoformat(),
        cores=os.cpu_count() or 0,
    )
    RECORDING.write_text(json.dumps(asdict(labelled), indent=1) + "\n", encoding="utf-8")
    print(*labelled.measures, sep="\n")


if __name__ == "__main__":
    main()
