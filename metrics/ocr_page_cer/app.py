"""Gradio app for the page CER of one page. Input is always treated as text, never as a file path."""

from typing import Any

import gradio as gr

import acopbench
from acopbench.text.form_advice import format_problems_for_form

TRUTH = "Լուրեր\n\nԳետի վրա նոր կամուրջ է կառուցվել:"
PREDICTION = "Գետի վրա նոր **կամուրչ** է կառուցվել:\n\n# Լուրեր"


def score_page(truth: str, prediction: str) -> tuple[str, dict[str, Any] | None]:
    # The zero-width space is not scored. It prevents a text from being parsed as a path or as JSON.
    texts = [[f"\u200b\n{text or ''}\n"] for text in (prediction, truth)]
    try:
        scores = acopbench.page_cer(texts[0], texts[1])
    except acopbench.Refused as error:
        return format_problems_for_form(error.problems), None
    return f"Page CER: {scores['page_cer']:.4f}, WER: {scores['wer']:.4f}", scores


demo = gr.Interface(
    score_page,
    inputs=[
        gr.Textbox(TRUTH, lines=8, label="Truth", info="Text, with a blank line between paragraphs"),
        gr.Textbox(PREDICTION, lines=8, label="Prediction", info="Text or Markdown"),
    ],
    outputs=[gr.Textbox(label="Result"), gr.JSON(label="Figures")],
    title="Page CER",
    description="Character error rate of a page's text, whose paragraphs may come in any order. Lower is better.",
    api_name="score",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    demo.launch()
