import re

import numpy as np

import LungTextureQuantLib as ltq
from LungTextureQuantLib.report.planes import choose_cuts, label_figure


def test_the_report_stands_alone_and_shows_the_measures(phantom_results):
    page = phantom_results.pages["report"]
    sources = re.findall(r'(?:src|href)="(.{0,22})', page)
    assert len(sources) >= 7
    assert set(sources) == {"data:image/png;base64,"}
    assert "Synthetic data" in page
    assert f"<b>{phantom_results.measure('prm_fsad'):.1f} %</b>" in page
    assert f"<td>{phantom_results.measure('laa950', 'right_upper_third'):.1f}</td>" in page


def test_a_label_stays_text(phantom):
    scan = phantom.inspiration.cropped(np.s_[60:61, :, :])
    page = ltq.analyze(scan, steps="report", label="<script>{{ 7*7 }} 肺").pages["report"]
    assert "&lt;script&gt;{{ 7*7 }} 肺" in page
    assert "<script>" not in page
    assert "Synthetic" not in page


def test_the_right_upper_lung_is_drawn_at_the_upper_left_under_the_letter_r(phantom, phantom_results):
    tissue = phantom_results.maps["tissue"]
    cuts = choose_cuts(phantom_results.maps["lungs"].volume, tissue.volume.array == 3, is_contiguous=True)
    assert [cut.title for cut in cuts] == ["Axial", "Coronal", "Sagittal, right lung"]
    coronal = label_figure(phantom.inspiration, cuts, tissue, faint_first=True).axes[1]
    overlay = coronal.images[1]
    rows, columns = np.nonzero(overlay.get_array()[..., 2] > 0.6)
    assert overlay.origin == "lower"
    assert rows.mean() > overlay.get_size()[0] / 2
    assert columns.mean() < overlay.get_size()[1] / 2
    assert min(coronal.texts, key=lambda text: text.get_position()[0]).get_text() == "R"
