"""A complete metric in one file, as docs/design.md describes it."""

from acopbench.metrics.metric import Aggregation, Metric, Statistics, UnitScore, convert_to_ratio


class WordCountStatistics(Statistics):
    word_count_error: UnitScore | None

    def get_ratio(self, variant):
        return convert_to_ratio(self.word_count_error)


class WordCountError(Metric):
    name, title = "word_count_error", "Word count error"
    description = "The difference between the two sides' word counts, over the larger count."
    requirements = frozenset(["truth"])
    aggregation, lower_is_better = Aggregation.PAGE_MEAN, True
    statistics_type = WordCountStatistics
    signature_keys = ("word_count_error",)

    def get_signature(self, options):
        return {"word_count_error": "1"}

    def prepare_reference(self, context):
        return sum(len(box.text.split()) for box in context.page.boxes)

    def compute_statistics(self, context, reference):
        word_count = len((context.prediction.text or " ".join(context.rows.texts)).split())
        return WordCountStatistics(round(abs(word_count - reference) / max(word_count, reference, 1), 6))
