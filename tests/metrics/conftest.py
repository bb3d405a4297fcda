import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def spambase(shared_data):
    """The emails, with a two-word rule's flags and a logistic model's scores."""
    emails = pd.read_csv(shared_data / "spambase.csv")
    george, you = emails["word_freq_george"], emails["word_freq_you"]
    logit = -0.6967 - 8.1739 * george + 0.3225 * you
    return emails.assign(rule=(george < 0.6) & (you > 1.5), score=1 / (1 + np.exp(-logit)))
