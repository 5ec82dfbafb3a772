"""What the plots and tables of claims mark, and that nothing hides a curve."""

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import theory
from theory.display import plots
from theory.display.exhibits import Plot
from theory.display.html import as_html
from theory.display.text import as_text
from theory.studies import results
from theory.verification.pages.render import fragment


def exhibits_of(name):
    (found,) = (result for result in theory.verify(name).results if result.claim.id == name)
    return found.verdict.exhibits


@pytest.mark.parametrize("study", ["low-exploration", "myopia-unscaled", "reward-scale"])
def test_a_legend_lies_outside_the_axes_and_inside_the_figure(study):
    for plot in results.plots(theory.study(study, recorded=True)):
        figure = plots.draw(plot)
        FigureCanvasAgg(figure).draw()
        legend = figure.legends[0].get_window_extent()
        assert not legend.overlaps(figure.axes[0].get_tightbbox())
        assert all(figure.bbox.contains(*corner) for corner in legend.corners())


def test_figure_3_marks_where_the_walk_gains_nothing():
    table, *panels = exhibits_of("lin2022/fig3")
    for panel, row, r_max in zip(panels, table.rows, [20, 13.591409, 8, 6, 4], strict=True):
        assert isinstance(panel, Plot)
        (zero,) = panel.points
        below, above = (
            r_max * gamma**4 - sum(gamma**k for k in range(4))
            for gamma in (zero.x - 1e-4, zero.x + 1e-4)
        )
        assert below < zero.y == 0 < above
        assert zero.label.endswith(row[table.header.index("Our zero")])
        assert len(plots.draw(panel).legends[0].get_texts()) == 3


def test_table_4_marks_the_rows_that_differ_in_words_too():
    (table,) = exhibits_of("lin2022/eq04-vs-table4")
    differing = ["[0,4]", "[1,3]", "[2,2]", "[3,1]"]  # A move right from these ends in no treasure.
    assert [table.rows[index][0] for index in table.stressed] == differing
    lines = as_text([table], 100).splitlines()
    assert [line.split()[0] for line in lines if "differs" in line] == differing
    assert fragment([table])[0].count('class="stressed"') == 4
    assert as_html([table]).count("≠ differs") == 4
    (corrected,) = exhibits_of("lin2022/eq04-vs-table4-corrected")
    assert not corrected.stressed
