"""States each public cohort's source, credit and known faults, as its cards give them."""

from functools import partial

from training.data.dataset import Origin

_WISCONSIN_UNITS = (
    "Sizes are in the units of the authors' imaging set-up, so another laboratory's measurements "
    "need local validation."
)

_public = partial(Origin, is_public=True)

ORIGINS = {
    "breast-cytology": _public(
        "Breast Cancer Wisconsin (Original)",
        "UCI Machine Learning Repository, doi:10.24432/C5HP4Z",
        "Wolberg, 1990",
        "CC BY 4.0",
        [
            "One hospital's aspirates, graded by eye around 1990.",
            "Some sample ids repeat; rows that share one are treated as one patient.",
            "16 rows lack bare_nuclei.",
        ],
    ),
    "breast-nuclei": _public(
        "Breast Cancer Wisconsin (Diagnostic)",
        "UCI Machine Learning Repository, doi:10.24432/C5DW2B",
        "Wolberg, Mangasarian, Street and Street",
        "CC BY 4.0",
        ["One hospital's aspirates.", _WISCONSIN_UNITS],
    ),
    "breast-recurrence": _public(
        "Breast Cancer Wisconsin (Prognostic)",
        "UCI Machine Learning Repository, doi:10.24432/C5GK50",
        "Wolberg, Street and Mangasarian, 1995",
        "CC BY 4.0",
        [
            "Only 29 patients had a recurrence within 24 months, which is little evidence.",
            "The file's Time column is an outcome. It is the follow-up, and is never a field.",
            _WISCONSIN_UNITS,
        ],
    ),
    "breast-prognosis": _public(
        "Rotterdam tumour bank",
        "R's survival package, data set rotterdam; doi:10.1186/1471-2288-13-33",
        "Foekens and others, 2000; Royston and Altman, 2013",
        "LGPL-2 or later",
        [
            "The event is recurrence or death, whichever came first. 43 women who died after "
            "their follow-up for recurrence had ended count as events at death.",
            "It has no grade 1. The step from grade 3 to 2 is extended to it, and such an answer "
            "is flagged.",
            "It has no HER2, and size only in bands.",
            "Receptors were measured in fmol, and are positive from 10. Today's staining agrees "
            "with that only in part.",
            "No woman with negative nodes had adjuvant treatment, so a node-negative woman on "
            "endocrine therapy is unlike anyone in it.",
        ],
        warnings=[
            "Its patients were treated in 1978-93. With today's screening and treatment, the risk "
            "is likely to be lower."
        ],
    ),
    "mammographic-mass": _public(
        "Mammographic Mass",
        "UCI Machine Learning Repository, doi:10.24432/C53K6Z",
        "Elter, Schulz-Wendtland and Wittenberg, 2007",
        "CC BY 4.0",
        [
            "46% of the masses are malignant, as are 6 of the 36 graded BI-RADS 3. The cohort "
            "cannot show that anyone is below the 2% risk above which radiologists biopsy.",
            "An answer that used birads is not independent of the radiologist.",
            "131 rows are incomplete.",
            "There are no patient ids, so each row counts as a patient.",
        ],
    ),
    "glaucoma": _public(
        "Kim 2017",
        "PLoS ONE 12(5):e0177726; Dryad, doi:10.5061/dryad.q6ft5",
        "Kim, Cho and Oh, 2017",
        "CC0",
        [
            "Rows are both eyes at repeat visits, with no patient id. Runs of equal age are "
            "treated as one patient.",
            "There is no codebook: units and the GHT codes are inferred from the values, and the "
            "meaning of the RNFL mean is second-hand. The OCT device is unknown.",
            "Half of the glaucoma rows are advanced, and their median pressure is 23 mmHg. Expect "
            "lower sensitivity in screening and in treated eyes than is shown here.",
        ],
    ),
}
