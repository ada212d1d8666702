from golf_train.sweeps.progress import learning_curve


def test_a_row_of_a_log_that_holds_no_numbers_is_left_out(tmp_path):
    rows = ["steps,eval/margin,eval/win_rate", "nan,1,0.5", "inf,1,0.5", "8,,", "16,2,0.75"]
    (tmp_path / "progress.csv").write_text("\n".join(rows))
    assert learning_curve(tmp_path).tolist() == [[16, 2, 0.75]]
