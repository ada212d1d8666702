import pytest

from golf_env.support import run_all


@pytest.mark.parametrize("failing", [0, 2], ids=["in the caller", "in another thread"])
def test_an_error_is_raised_once_the_other_threads_have_finished(failing):
    done = []

    def work(piece):
        if piece == failing:
            raise KeyError(piece)
        done.append(piece)

    with pytest.raises(KeyError):
        run_all(work, range(3), threads=3)
    assert sorted([*done, failing]) == [0, 1, 2]
