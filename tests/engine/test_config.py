from pathlib import Path

import pandas as pd
import pytest

from whybt import Config, InputError, load_config
from whybt.engine.config import as_stored, paths_of
from whybt.engine.presets import PRESETS, render

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("account.fees=0", "account.fees is not a setting. Did you mean 'fee'?"),
        ("acount.fee=0", "[acount] is not a section. Did you mean 'account'?"),
        ("model.fee=0", "Did you mean 'account.fee'?"),
        ("fee=0", "Did you mean 'account.fee'?"),
        ("account=0", "account is a section"),
        ("model.search=TPE", "model.search: 'TPE' is not allowed. Did you mean 'tpe'?"),
        ("data.date_order=dayfirst", "Did you mean 'day_first'?"),
        ("filter.edges=-rsi7", "filter.edges: 'rsi7' is not a feature. Did you mean 'RSI_7'?"),
        ("filter.edges=3", "should be a list of names"),
        ("model.features=Close", "filter.edges asks for Open"),
        ("account.fee=0.1", "0.1 would be 10% a side. For 0.1%, write 0.001."),
        ("account.fee=-0.001", "account.fee: -0.001 should be greater than or equal to 0."),
        ("account.fee=true", "account.fee: True should be a valid number."),
        ("account.fee=0.1%", "account.fee: '0.1%' is not a number. Write it like 0.001"),
        ("data.drop_impossible=True", "should be true or false, in lower case"),
        ("account.cash=nan", "should be a finite number"),
        ("model.alpha_min=1", "alpha_min (1) is above alpha_max (0.1)"),
        ("walk_forward.train=15", "like '15 months'"),
        ("data.start=2020-13", "data.start: '2020-13' is not a date"),
        ("data.symbol=BTCUSDT", "BASE/QUOTE"),
        ("account.fee", "has no value"),
    ],
)
def test_a_wrong_key_or_value_is_named(override, message):
    with pytest.raises(InputError) as refused:
        load_config(None, [override])
    assert message in str(refused.value)


@pytest.mark.parametrize("typed", ['["Open", "-RSI_7"]', "[Open, -RSI_7]", "Open,-RSI_7"])
def test_a_list_survives_the_shell(typed):
    assert load_config(None, [f"filter.edges={typed}"]).filter.edges == ("Open", "-RSI_7")


def test_a_file_as_notepad_saves_it(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(
        b'\xef\xbb\xbf[data]\r\nfile = "a.csv"\r\nstart = 2021-03-04\r\n[account]\r\ncash = 500\r\n'
    )
    config = load_config(path, {"account.fee": 0})
    assert (config.data.file, config.data.start) == (str(tmp_path / "a.csv"), "2021-03-04")
    assert (config.account.cash, config.account.fee) == (500, 0)


def test_broken_toml_names_the_line(tmp_path):
    (tmp_path / "mine.toml").write_text("[account]\nfee = 0,001\n")
    with pytest.raises(InputError, match=r"not valid TOML.*line 2"):
        load_config(tmp_path / "mine.toml")


@pytest.mark.parametrize("name", PRESETS)
def test_the_configs_folder_is_what_init_writes(name):
    assert (CONFIGS / f"{name}.toml").read_text() == render(name)
    assert load_config(CONFIGS / f"{name}.toml") == load_config(None, PRESETS[name][1])


def test_the_open_filter_config_is_the_default():
    assert load_config(CONFIGS / "open_filter.toml") == Config()


def test_every_form_of_override_keeps_the_rest_of_its_section():
    base, nested = load_config(None, "account.cash=500"), {"account": {"fee": 0.0}}
    account = load_config(base, nested, {"account.slippage": 0.01}).account
    assert (account.cash, account.fee, nested) == (500, 0, {"account": {"fee": 0.0}})


def test_a_pandas_midnight_names_its_day():
    assert load_config(None, {"data.end": pd.Timestamp("2025-09-30")}).data.end == "2025-09-30"


@pytest.mark.parametrize(
    ("name", "old", "new"), [("nbeats", "nbeats", "gru"), ("open_filter", "notears_linear", "notears_mlp")]
)
def test_changing_only_the_provider_of_a_ready_config_gives_its_own_defaults(name, old, new, tmp_path):
    (tmp_path / "mine.toml").write_text(render(name).replace(f'provider = "{old}"', f'provider = "{new}"'))
    assert load_config(tmp_path / "mine.toml").model == load_config(None, {"model.provider": new}).model


def test_paths_at_any_depth_are_relative_to_the_config_and_stored_by_name(tmp_path):
    (tmp_path / "mine.toml").write_text(
        '[data.tables.mood]\nfile = "in/mood.csv"\n[symbols."A/B"]\nonchain = "in/a.csv"\n'
        '[model]\nprovider = "combined"\nweights = [1.0]\n'
        '[[model.members]]\nprovider = "torch"\nmodule = "mine:Net"\nweights = "in/net.safetensors"\n'
        'trained_until = "2020-01"\noptions = {file = "kept.txt"}\n'
    )
    config = load_config(tmp_path / "mine.toml")
    names = {"data.tables.mood.file": "mood.csv", "symbols.A/B.onchain": "a.csv"}
    names["model.members.0.weights"] = "net.safetensors"
    assert paths_of(config) == {key: str(tmp_path / "in" / name) for key, name in names.items()} | {
        "plugins.folder": str(tmp_path)
    }
    assert paths_of(as_stored(config)) == names
    assert config.model.members[0].options == {"file": "kept.txt"}
