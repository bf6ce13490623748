"""Generates random box texts and noisy predictions of them."""

from acopbench.text.normalization import normalize_text

LETTERS = "աբգդեզէըթժիլխծկհձղճմյնշոչպջռսվտրցւփքօֆ"


def generate_box_texts(rng, count, lengths):
    words = ["".join(rng.choices(LETTERS, k=rng.randint(1, 9))) for _ in range(600)]
    return [normalize_text(" ".join(rng.choices(words, k=rng.choice(lengths)))) for _ in range(count)]


def add_noise(rng, text, rate):
    noisy_chars = (rng.choice(["", rng.choice(LETTERS), char + "ա"]) if rng.random() < rate else char for char in text)
    return normalize_text("".join(noisy_chars))
