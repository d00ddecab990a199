import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_hex

import LungTextureQuantLib as ltq
from LungTextureQuantLib.core.progress import SILENT
from LungTextureQuantLib.report.charts import prm_scatter
from LungTextureQuantLib.report.page import report_page
from LungTextureQuantLib.report.planes import choose_cuts, label_figure
from LungTextureQuantLib.report.slice_pictures import label_picture
from LungTextureQuantLib.report.summary import build_first_page


def test_the_report_stands_alone_and_shows_the_measures(phantom_results):
    page = phantom_results.pages["report"]
    sources = re.findall(r'(?:src|href)="(?!#)(.{0,22})', page)
    assert len(sources) >= 7
    assert set(sources) == {"data:image/png;base64,"}
    assert re.findall('href="#(.*?)"', page) == re.findall('<h2 id="(.*?)"', page)
    assert "Synthetic data" in page
    assert 'alt="Gas trapping (PRM): chart"' in page
    assert f"<b>{phantom_results.measure('fsad_normalised'):.1f} %</b>" in page
    assert f"<td>{phantom_results.measure('laa950', 'right_upper_third'):.1f}</td>" in page


def test_a_label_stays_text(phantom):
    scan = phantom.inspiration.cropped(np.s_[60:61, :, :])
    page = ltq.analyze(scan, steps="report", label="<script>{{ 7*7 }} 肺").pages["report"]
    assert "&lt;script&gt;{{ 7*7 }} 肺" in page
    assert "<script>" not in page
    assert "Synthetic" not in page
    assert "Of the lung in the scanned slices" in page
    assert "upper third" not in page.split("<nav>")[0]


def test_the_right_upper_lung_is_drawn_at_the_upper_left_under_the_letter_r(phantom, phantom_results):
    tissue = phantom_results.maps["tissue"]
    cuts = choose_cuts(phantom_results.maps["lungs"].volume, tissue.volume.array == 3, is_contiguous=True)
    assert [cut.title for cut in cuts] == ["Axial", "Coronal", "Sagittal, right lung"]
    coronal = label_figure(phantom.inspiration, cuts, tissue).axes[1]
    overlay = coronal.images[1]
    rows, columns = np.nonzero(overlay.get_array()[..., 2] > 0.6)
    assert overlay.origin == "lower"
    assert rows.mean() > overlay.get_size()[0] / 2
    assert columns.mean() < overlay.get_size()[1] / 2
    assert min(coronal.texts, key=lambda text: text.get_position()[0]).get_text() == "R"


def test_the_reports_label_picture_has_the_right_upper_lung_at_the_upper_left(phantom, phantom_results):
    tissue = phantom_results.maps["tissue"]
    _, coronal, _ = choose_cuts(phantom_results.maps["lungs"].volume, tissue.volume.array == 3, is_contiguous=True)
    picture = label_picture(phantom.inspiration, [coronal], tissue).astype(int)
    rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 60)
    assert len(rows) > 500
    assert rows.mean() < picture.shape[0] / 2
    assert columns.mean() < picture.shape[1] / 2


def test_the_first_page_leads_with_one_emphysema_figure_and_the_others_follow_side_by_side(phantom_results):
    page = phantom_results.pages["report"]
    top, rest = page.split("<nav>")
    assert f"<b>{phantom_results.measure('laa950_normalised'):.1f} %</b>Emphysema" in top
    assert f"<b>{phantom_results.measure('laa950'):.1f} %</b>Plain" in top
    side_by_side = rest.split('id="figures"')[1].split("</table>")[0]
    for name in ("laa950_normalised", "laa950", "prm_emphysema", "prm_fraction_emphysema", "tissue_emphysema"):
        assert f"<b>{phantom_results.measure(name):.1f} %</b>" in side_by_side
    assert "gave no results" in rest.split('id="versions"')[1]
    assert "gave no results" not in page.split('id="versions"')[0]
    assert f"<td>{phantom_results.measure('mass', 'left'):.0f}</td>" in rest
    assert f"<td>{phantom_results.facts['registration']['overlap']:.3f}</td>" in rest
    assert phantom_results.record["models"]["tissue"]["sha256"][:12] in rest


def test_a_doubtful_registration_marks_the_gas_trapping_figure(phantom, phantom_results):
    registration = phantom_results.facts["registration"] | {"verdict": "doubtful", "inverse_error_mm": 3.21}
    results = replace(phantom_results, facts=phantom_results.facts | {"registration": registration})
    first = build_first_page(results, phantom.inspiration)
    top, rest = report_page(results, first, phantom.inspiration, SILENT).split("<nav>")
    assert "doubtful registration" in top
    assert "<td>3.21</td>" in rest
    assert "doubtful" not in phantom_results.pages["report"]


def test_the_scatter_puts_trapped_lung_at_its_densities_in_its_colour(phantom_results):
    edges, classes = np.arange(-1050.0, -399, 10), phantom_results.maps["prm"].classes
    counts = np.histogram2d([-905], [-875], [edges, edges])[0]
    chart = prm_scatter(counts, edges, classes).axes[0]
    cells, corners = chart.collections[0].get_array(), chart.collections[0].get_coordinates()
    (place,) = np.argwhere(cells[..., 3] > 0)
    assert (chart.get_xlabel(), *corners[tuple(place)]) == ("Inspiration (HU)", -910, -880)
    assert to_hex(cells[tuple(place)].data) == classes[1].colour


def test_chromium_prints_the_report_on_a_few_pages(phantom_results, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs Chromium")
    (tmp_path / "report.html").write_text(phantom_results.pages["report"], encoding="utf-8")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={tmp_path / 'user'}"]
    command = [browser, *options, f"--print-to-pdf={tmp_path / 'report.pdf'}", (tmp_path / "report.html").as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    printed = (tmp_path / "report.pdf").read_bytes()
    assert 4 <= len(re.findall(rb"/Type /Page\b", printed)) <= 10
    assert printed.count(b"/Subtype /Image") >= phantom_results.pages["report"].count("<img")
    reader = shutil.which("pdftotext") or pytest.skip("needs Poppler to read the print")
    text = subprocess.run([reader, tmp_path / "report.pdf", "-"], check=True, capture_output=True).stdout.decode()
    first, second, *_ = text.split("\f")
    assert "Good, by its own checks" in first
    assert "Contents" in second and "Contents" not in first
