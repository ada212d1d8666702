"""The one `Run` that every algorithm gets, and its set-up, folder, saves and logs."""

from golf_train.runs.own_code import blaming_callbacks
