"""What every page that shows an answer must say."""

NOTICE = (
    "clinfer is decision support, and its shipped models are trained on small public cohorts. "
    "It is not a cleared medical device. Validate it on local patients before relying on it."
)
