"""Constants shared by region CER and page CER. Changing one requires a new `RULES_VERSION` in both."""

MIN_DUPLICATE_IOU = 0.8
MAX_CONTAINER_CER = 0.1
MAX_WATERMARK_CER = 0.2
NON_ARMENIAN_SHARE = 0.9

WATERMARKS = (
    "National Library of Armenia",
    "Հայաստանի ազգային գրադարան",
    "Digitized by Google",
    "Scanned with CamScanner",
)

BUCKETS = ("lt_0_1", "0_1_to_0_3", "0_3_to_0_6", "0_6_to_1", "gt_1")


def get_cer_bucket(cer: float) -> str:
    return BUCKETS[(cer >= 0.1) + (cer >= 0.3) + (cer >= 0.6) + (cer > 1)]
