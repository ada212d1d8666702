import gymnasium
from moviepy import VideoFileClip


def test_record_video_films_a_game(tmp_path):
    env = gymnasium.make("golf_agents:Golf-v0", render_mode="rgb_array", num_rounds=1, max_turns=2)
    with gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos")) as filmed:
        _, info = filmed.reset(seed=0)
        height, width, _ = env.render().shape
        steps, over = 0, False
        while not over:
            _, _, over, _, info = filmed.step(filmed.action_space.sample(info["action_mask"]))
            steps += 1
    (video,) = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(video) as clip:
        assert (list(clip.size), clip.n_frames) == ([width, height], steps + 1)
