import pytest

from acopbench.model.problems import Refused
from acopbench.text.plain_text import html_to_text, is_markdown, markdown_to_text


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Լուրեր\n\n**Բարի** *լույս*, ~~ոչ~~ __այո__", "Լուրեր Բարի լույս, ոչ այո"),
        ("Title\n=====\n\ntext\n\n---\n\n> said\n> twice", "Title text said twice"),
        ("[a link](http://example.org) ![a picture](img-0.jpeg) <!-- image --> end", "a link end"),
        ("1. one\n2. two\n\n- three\n\n* * *", "1. one 2. two - three * * *"),
        ("```markdown\n# Head\n\n**bold**\n```", "Head bold"),
        ("Here it is:\r\n```\r\n## Head\r\nand cut off", "Here it is: Head and cut off"),
        ("| a | b |\n|:--|--:|\n| **1** | 2 \\| 3 |", "a b 1 2 | 3"),
        ("a | b\n-|-\n1 | 2\n\nleft | right", "a b 1 2 left | right"),
        ("<table><tr><th>a</th><td colspan=2>b<br>c &amp; <b>d</b></td></tr></table>", "a b c & d"),
        ('<div style="text-align: center;"><img src="a.jpg" alt="Image" /></div>\n\n<<Times>>', "<<Times>>"),
        ("$3 \\times 10^{4}$ and $$\n\\alpha_1\n$$ cost $5 or $6", "3 × 10⁴ and α₁ cost $5 or $6"),
        ("\\section*{Head}\n\n\\begin{tabular}{ll}\na & bc \\\\ \\hline\nde & f\n\\end{tabular}", "Head a bc de f"),
        ("---\nprimary_language: hy\nis_table: False\n---\ntext[^1]\n\n[^1]: note", "text1 1 note"),
        ("ասաց` այո, իսկ նա` ոչ", "ասաց` այո, իսկ նա` ոչ"),
        ("```html\n<!DOCTYPE html><html><head><title>x</title></head><p>*a*</p></html>\n```", "*a*"),
    ],
)
def test_markdown_converts_to_its_visible_text(markdown, expected):
    assert " ".join(markdown_to_text(markdown).split()) == expected


def test_html_converts_to_its_visible_text():
    page = "<style>p{}</style><h1>Գլ<i>ու</i>խ</h1><p class='a'>1 &lt; 2</p><script>x<y</script><li>$x^2$<li>_b_"
    assert html_to_text(page).split() == ["Գլուխ", "1", "<", "2", "x²", "_b_"]


def test_a_plain_text_is_markdown_only_with_a_fence_a_heading_or_a_bold_pair():
    assert all(map(is_markdown, ["a\n```\nb", "a\n## b", "a **b\nc** d"]))
    assert not any(map(is_markdown, ["#1 a # b", "a ** b ** c", "***", "a*) b**) c", "_a_ *b* `c`"]))


def test_a_repeated_paragraph_counts_once_toward_the_mark_limit():
    assert markdown_to_text("**ab**\n\n" * 100_000).count("ab") == 100_000
    with pytest.raises(Refused, match="Markdown marks"):
        markdown_to_text("**ab** " * 100_000)
