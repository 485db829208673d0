import doctest
from pathlib import Path

MANUAL = Path(__file__).parents[4] / "docs" / "spark.md"


def test_the_examples_of_the_manual_print_what_it_says(spark):
    # A closing fence would count as output.
    text = MANUAL.read_text().replace("```\n", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {"spark": spark}, MANUAL.name, str(MANUAL), 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 5 and not outcome.failed
