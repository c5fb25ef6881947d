"""A text classifier that has learnt its authors' habits looks good until authors are kept whole."""

import bootfold as bf
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

rng = np.random.default_rng(1)
author = np.arange(600) // 10
mood = np.where(author % 2, "pleased", "angry")
hints = np.where((mood == "pleased") == (rng.random(600) < 0.7), "great", "awful")
texts = [
    f"{hint} service, regards from author{who}" for hint, who in zip(hints, author, strict=True)
]

model = make_pipeline(TfidfVectorizer(), MultinomialNB())
by_row = bf.cross_validate(model, texts, mood, rng=1)
by_author = bf.cross_validate(model, texts, mood, groups=author, rng=1)
print(by_row, by_author, sep="\n\n")
