"""The toy metric in the other direction and aggregation. Workers import this module to unpickle them."""

from acopbench.metrics.metric import Aggregation, Ratio, Statistics
from toy_metric import WordCountError


class WordCountRateStatistics(Statistics):
    word_count_error: dict[str, Ratio]

    def get_ratio(self, variant):
        return self.word_count_error[variant]


class WordCountErrorRate(WordCountError):
    aggregation, statistics_type = Aggregation.ERROR_RATE, WordCountRateStatistics

    def compute_statistics(self, context, reference):
        ratio = abs(len(context.rows.texts) - reference), reference
        return WordCountRateStatistics(dict.fromkeys(context.variants, ratio))


class HigherIsBetterMean(WordCountError):
    lower_is_better = False


class HigherIsBetterRate(WordCountErrorRate):
    lower_is_better = False
