"""The signature: a `key:value|...` string of all inputs that a result's scores depend on."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from acopbench.metrics.metric import AnyMetric
from acopbench.model.options import Options
from acopbench.system.files import SHORT_DIGEST_LENGTH, compute_digest, compute_short_digest

if TYPE_CHECKING:
    from acopbench.truth import Dataset

_DATASET_KEYS = ("dataset", "split", "commit", "content", "pages")


def build_signature(
    dataset: Dataset | None,
    metrics: Sequence[AnyMetric],
    options: Options,
    page_names: Sequence[str],
    scan_digests: Mapping[str, str],
) -> str:
    """`page_names` are the scored pages. `scan_digests` has the digest of each scan that was read, by page name."""
    if dataset is None:
        scan_digests = {name: scan_digests[name] for name in page_names}
    scan_fields = {"scans": compute_short_digest([compute_digest(*item) for item in scan_digests.items()])}
    fields = _get_dataset_fields(dataset, page_names) if dataset else scan_fields | {"pages": str(len(page_names))}
    for metric in metrics:
        if "scan" in metric.requirements and not (dataset and dataset.on_hub):  # the commit identifies the scans
            fields |= scan_fields
        fields |= metric.get_signature(options)
    return _format_signature(fields | dict.fromkeys(options.without, "off"))


def get_metric_signature(signature: str, metric: AnyMetric) -> str:
    """The fields of `signature` that affect `metric`. Two results are comparable in `metric` if these are equal."""
    fields = parse_signature(signature)  # the field order depends on which other metrics ran
    return _format_signature({key: fields[key] for key in (*_DATASET_KEYS, *metric.signature_keys) if key in fields})


def parse_signature(signature: str) -> dict[str, str]:
    return {key: value for key, _, value in (part.partition(":") for part in signature.split("|"))}


def _get_dataset_fields(dataset: Dataset, page_names: Sequence[str]) -> dict[str, str]:
    fields = {"dataset": "local"}
    if dataset.on_hub:
        fields = {"dataset": dataset.name, "split": dataset.split, "commit": dataset.revision}
    fields["content"] = dataset.content[:SHORT_DIGEST_LENGTH]  # also depends on the dataset options
    page_count = len(dataset.names)
    return fields | {
        "pages": f"partial-{len(page_names)}-of-{page_count}-{compute_short_digest(page_names)}"
        if len(page_names) < page_count
        else f"{page_count}"
    }


def _format_signature(fields: Mapping[str, str]) -> str:
    return "|".join(key + ":" + re.sub(r"[|\s]", "_", value) for key, value in fields.items())
