"""Tables as pictures in a notebook."""

import base64
import html
import io

from golf_env.core.view import View
from golf_env.core.view_packing import check_view
from golf_env.engine.tables import Tables
from golf_env.rendering.scene import Scene, scene_of
from golf_env.rendering.text import draw_text


def view_html(view: View) -> str:
    """Draw what a seat sees, with the card in its own hand."""
    check_view(view)
    return _picture(scene_of(view, show_held=True))


def tables_html(tables: Tables | None) -> str:
    """Draw what is public at an environment's first table. `None` stands for no game yet."""
    if tables is None:
        return "<p>Golf: no game has begun; call <code>reset()</code>.</p>"
    first, count = tables.everyone[:1], len(tables.everyone)
    picture = _picture(scene_of(tables.decisions(first, first).view(0)))
    return f"{picture}<p>Table 0 of {count:,}</p>" if count > 1 else picture


def _picture(scene: Scene) -> str:
    from golf_env.rendering.picture import draw_picture

    file = io.BytesIO()
    draw_picture(scene).save(file, "PNG")
    source, text = base64.b64encode(file.getvalue()).decode(), html.escape(draw_text(scene))
    return f'<img width="600" src="data:image/png;base64,{source}" alt="{text}">'
