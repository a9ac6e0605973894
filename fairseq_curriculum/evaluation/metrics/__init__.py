"""Every metric. A new one is a file here that defines a `Metric`, and an entry in this list."""

from fairseq_curriculum.evaluation.metrics import (
    bleu,
    chrf,
    errors,
    gleu,
    judged,
    meteor,
    overlap,
    sari,
    word_vectors,
)
from fairseq_curriculum.evaluation.metrics.judged import MODELS as MODELS

BY_NAME = {
    metric.name: metric
    for metric in (
        bleu.BLEU4,
        bleu.BLEU2,
        meteor.METEOR,
        overlap.ROUGE_L,
        overlap.ROUGE_L_COCO,
        word_vectors.EACS,
        word_vectors.GMS,
        bleu.SELF_BLEU,
        bleu.IBLEU,
        overlap.PINC,
        overlap.COPY_RATE,
        bleu.TOKENISED_BLEU,
        bleu.LENGTH_RATIO,
        chrf.CHRF,
        sari.SARI,
        gleu.GLEU,
        errors.WER,
        errors.CER,
        errors.EXACT,
        judged.BERTSCORE,
        judged.SIMILARITY,
        judged.FAITHFUL,
        judged.CLASSIFIER,
    )
}
METRICS = {name: metric.heading for name, metric in BY_NAME.items() if metric.default}
"""The default metrics' headings, by name."""
