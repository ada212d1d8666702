"""Pictures of a table, as text and as pixels. None of it needs a display."""

from golf_env.rendering.commentary import (
    PERSON,
    describe_result,
    explain_last_turn,
    explain_round_end,
    sentence,
)
from golf_env.rendering.modes import RENDER_METADATA, Renderer
from golf_env.rendering.narration import (
    describe_action,
    describe_card,
    describe_grid,
    describe_move,
    describe_position,
)
from golf_env.rendering.notebook import tables_html
from golf_env.rendering.prompts import PROMPT_VERSION, check_promptable
from golf_env.rendering.replies import named_move
from golf_env.rendering.scene import Card, Scene, Secrets, round_end_scene, scene_of, short_names
from golf_env.rendering.text import WIDTH, draw_text
