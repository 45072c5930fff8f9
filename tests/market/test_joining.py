import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whybt
from tests.markets import QUICK, START, as_frame, random_candles
from tests.tables import daily_table
from whybt.errors import InputError
from whybt.market.joining import joined
from whybt.market.settings import DataSettings, TableSettings
from whybt.market.times import DAY, HOUR

CANDLES = random_candles(seed=0, count=60)
CLEAN = "date,mood,flow\n2021-01-01,-0.5,1200.25\n2021-01-02,,1300.5\n2021-01-03,0.25,0\n2021-01-14,1,7\n"


@pytest.fixture
def join(tmp_path):
    def run(text, name="table.csv", **settings):
        (tmp_path / name).write_bytes(text.encode())
        table = TableSettings(file=str(tmp_path / name), **{"lag": "1 day"} | settings)
        candles, notes = joined(CANDLES, DataSettings(tables={"t": table}))
        return as_frame(candles).iloc[:, 5:].set_axis(pd.to_datetime(candles.close_time, unit="ms")), notes

    return run


def test_a_row_counts_from_its_publication_and_blanks_stay_missing(join):
    found, notes = join(CLEAN, stale_after="2 days")
    assert list(found) == ["t.mood", "t.flow", "t.mood_pct", "t.flow_pct"]
    assert found[:"2021-01-01 20:00"].isna().all(axis=None)
    np.testing.assert_array_equal(found.loc["2021-01-02 00:00"], [-0.5, 1200.25, np.nan, np.nan])
    np.testing.assert_array_equal(found.loc["2021-01-03 20:00"], [np.nan, 1300.5, np.nan, 100.25 / 1200.25])
    np.testing.assert_array_equal(found.iloc[-1], [0.25, 0, np.nan, -1])
    assert notes[-1] == "The table t is stale on 31 candles, first at 2021-01-06 00:00."


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffExport of 14 January\r\n\r\nDate;mood;flow\r\n01.01.2021;-0,5;1.200,25\r\n02.01.2021;n/a;1.300,5\r\n"
        ";;\r\n03.01.2021;0,25;0\r\n14.01.2021;1;7\r\nTotal;;2507\r\n",
        "asset,mood,flow,time,word\nabc,1,7,1610582400,Greed\nabc,0.25,0,1609632000,\nabc,NaN,1300.5,1609545600,Fear\n"
        'abc,-0.5,"1,200.25",1609459200,Fear\n',
        CLEAN + "2021-01-03,0.25,0\n",
        "Export date,2021-01-15\n" + CLEAN.replace("date", "Week of").replace("-0.5", "\u22120.5"),
    ],
)
def test_tables_as_people_save_them_read_like_the_clean_one(join, text):
    pd.testing.assert_frame_equal(join(text)[0], join(CLEAN)[0])


def test_an_answer_of_an_api_is_read(join):
    text = '{"data": [{"asset": "abc", "time": "2021-01-01T00:00:00.000000000Z", "flow": "12.5"}]}'
    assert join(text, "table.json")[0]["t.flow"].iloc[-1] == 12.5


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (CLEAN, {"lag": None}, "does not say when its rows were published"),
        (CLEAN.replace("2021", "2019"), {}, "no overlap in time.*from 2019-01-02 00:00 to 2019-01-15 00:00"),
        (CLEAN.replace("2021", "2022"), {}, "no overlap in time"),
        (CLEAN + "2021-01-03,0.3,0\n", {}, "line 6: the row of 2021-01-03 00:00 has other values on line 4"),
        (CLEAN.replace("1300.5", "13oo.5"), {}, "line 3: '13oo.5' in column 'flow' is not a number"),
        (CLEAN.replace("2021-01-02", ""), {}, "line 3: '' in column 'date' is not a time"),
        (CLEAN.replace("flow", "mood"), {}, "2 columns are called 'mood'"),
        (CLEAN, {"columns": ("flwo",)}, "no column 'flwo'. Did you mean 'flow'"),
        ("date,word\n2021-01-01,Fear\n", {}, "no column beside the times holds numbers"),
        ("2021-01-01,1\n2021-01-02,2\n", {}, "needs a header"),
        ("", {}, "is empty"),
        ("date,known,v\n2021-01-01,2021-01-05,1\n", {}, "the column 'known' holds times too"),
        (
            "date,published,v\n2042-01-02,2021-01-03,1\n",
            {},
            "line 2: '2021-01-03' in column 'published' is before",
        ),
        ("date,released,v\n2021-01-02,1500000000,1\n", {}, "is before the row's own time"),
    ],
)
def test_what_cannot_be_joined_is_refused_with_its_cause(join, text, settings, cause):
    with pytest.raises(InputError, match=cause):
        join(text, **settings)


@pytest.mark.parametrize(
    ("text", "settings", "known"),
    [
        ("date,released,v\n2020-12-01,2021-01-05,3\n", {"lag": None}, "2021-01-06"),
        (
            "date,Published (UTC),v\n2020-12-01,2021-01-05,3\n2021-01-01,2021-01-08 13:30,4\n",
            {"lag": "0 hours"},
            "2021-01-06",
        ),
        (
            "realtime_start,realtime_end,date,v\n2021-01-05,2021-02-01,2020-12-01,3\n",
            {"lag": "4 hours"},
            "2021-01-06 04:00",
        ),
        (
            "date,known,v\n2021-01-01,2021-01-05 07:00,1\n",
            {"lag": None, "published": "known"},
            "2021-01-05 08:00",
        ),
        ("date,until,v\n2021-01-01,2021-01-05,1\n", {"published": ""}, "2021-01-02"),
        ("date,available,released,v\n2021-01-01,1500000000,5,1\n", {}, "2021-01-02"),
        ("Release Date,Time,v\n2021-01-05,13:30,1\n", {"lag": None}, "2021-01-05 16:00"),
        ("published,v,7day_mean\n2021-01-05 03:00,1,2\n", {"lag": None}, "2021-01-05 04:00"),
        ("Month,v\n2020-12,1\n", {"lag": "1 month"}, "2021-01-01 04:00"),
    ],
)
def test_no_row_is_known_before_its_publication(join, text, settings, known):
    assert join(text, **settings)[0]["t.v"].first_valid_index() == pd.Timestamp(known)


def test_numbers_that_no_price_is_written_like(join):
    found, _ = join("date,a,b,c,d,e\n2020-12-31,1,1,1,1,false\n2021-01-01,.,-0.01%,(95.1),-$5.5,True\n")
    np.testing.assert_array_equal(found.iloc[-1, :5], [np.nan, -0.01, -95.1, -5.5, 1])


def test_publication_times_replace_the_onchain_lag(tmp_path):
    (tmp_path / "abc.csv").write_text("time,published,TxCnt\n2021-01-01,2021-01-02 03:00,5\n")
    outside = joined(CANDLES, DataSettings(onchain=str(tmp_path / "abc.csv")))[0].outside
    assert outside.column("onchain:published")[-1] == START + DAY + 3 * HOUR


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(1, 90)), min_size=2, max_size=12, unique=True))
def test_each_candle_gets_the_newest_version_of_the_newest_published_row(tmp_path_factory, rows):
    stamped = [
        (START + day * DAY, START + day * DAY + delay * HOUR + 1000) for day, delay in [(-1, 25), *rows]
    ]
    path = tmp_path_factory.getbasetemp() / "versions.csv"
    path.write_text("time,published,x\n" + "".join(f"{a},{b},{x}\n" for x, (a, b) in enumerate(stamped)))
    found = joined(CANDLES, DataSettings(tables={"t": TableSettings(file=str(path))}))[0].outside.column(
        "t.x"
    )
    expected = [
        stamped.index(max(each for each in stamped if each[1] <= close)) for close in CANDLES.close_time
    ]
    assert found.tolist() == expected


def test_coin_metrics_are_joined_a_day_after_their_day_ends_or_when_completed_if_later(tmp_path):
    table = daily_table(CANDLES, ["TxCnt"]).assign(TxCnt=lambda each: each.index.day)
    completed = table.index + pd.Timedelta(hours=28)
    completed = completed.where(table.index != "2021-01-04", "2021-01-06 09:00").where(
        table.index != "2021-01-01", "2023-01-01"
    )
    table.assign(AssetEODCompletionTime=completed.as_unit("s").astype(int)).to_csv(tmp_path / "abc.csv")
    outside = joined(CANDLES, DataSettings(onchain=str(tmp_path / "abc.csv")))[0].outside
    assert outside.features == ["onchain.TxCnt", "onchain.TxCnt_pct"]
    day = pd.Series(outside.column("onchain.TxCnt"), pd.to_datetime(CANDLES.close_time, unit="ms"))
    assert day[["2021-01-02 20:00", "2021-01-03 00:00", "2021-01-06 08:00", "2021-01-06 12:00"]].tolist() == [
        31,
        1,
        3,
        4,
    ]


@pytest.mark.parametrize("name", ["ada_2020", "btc_2020", "btc_2026", "eth_2020", "ltc_2020"])
def test_real_coin_metrics_files_equal_a_plain_shift(shared, btc, name):
    path = shared / f"data/onchain/{name}.csv"
    metrics = pd.read_csv(path, index_col="time", parse_dates=True)
    candles = btc.known_at(START - 200 * DAY)
    outside = joined(candles, DataSettings(onchain=str(path)))[0].outside
    expected = metrics.reindex(
        pd.to_datetime(candles.close_time, unit="ms").floor("D") - pd.Timedelta(days=2)
    )
    for column in expected.columns.difference(["AssetCompletionTime", "AssetEODCompletionTime"]):
        np.testing.assert_array_equal(outside.column(f"onchain.{column}"), expected[column])
    categories = whybt.catalogue(*(each for each in outside.features if "Reference" not in each))["category"]
    assert set(categories) == {"Blockchain"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("model.features=onchain.HashRate", "has no values for the feature onchain.HashRate"),
        ("model.features=onchain.Empty", "has no values for the feature onchain.Empty"),
        ("model.features=blockchain_mining", "has none of the metrics of blockchain_mining"),
        ("model.features=mood.level", "needs the table mood. Set data.tables.mood.file"),
        (
            "model.features=Open",
            "No feature reads the table onchain. Unset it, or add to model.features any of onchain.TxCnt",
        ),
        ("data.start=2021-05-20", "no overlap in time"),
    ],
)
def test_a_run_names_the_metric_that_it_lacks(cli, settings, cause):
    candles = random_candles(seed=1, count=900)
    as_frame(candles).to_csv("ABCUSDT.csv")
    daily_table(candles, ["TxCnt"]).assign(Empty=np.nan)[:"2021-05-10"].to_csv("abc.csv")
    options = [f"--set={each}" for each in (*QUICK, "filter.edges=[]", "data.onchain=abc.csv", settings)]
    code, _, err = cli("backtest", "--data=ABCUSDT.csv", *options)
    assert code == 2
    assert cause in err


def test_a_config_finds_its_tables_and_a_run_keeps_their_values_without_their_paths(tmp_path):
    candles = random_candles(seed=1, count=900, reversal=0.3)
    daily_table(candles, ["level"])[:"2021-05-10"].to_csv(tmp_path / "mood.csv")
    (tmp_path / "c.toml").write_text('[data.tables.mood]\nfile = "mood.csv"\nlag = "6 hours"\n')
    settings = [*QUICK, "model.alpha_max=0.001", "filter.edges=[]", "model.features=close_pct,mood.level_pct"]
    run = whybt.backtest(
        tmp_path / "c.toml", data=as_frame(candles), overrides=settings, out=tmp_path / "run"
    )
    expected = joined(candles, whybt.load_config(tmp_path / "c.toml").data)[0].outside
    (tmp_path / "mood.csv").unlink()
    stored = run.ledger.candles().outside
    assert stored.names == expected.names
    np.testing.assert_array_equal(stored.values, expected.values)
    assert str(tmp_path) not in run.ledger.market.settings
    fresh, stale = run.explain(at="2021-05-10T08:00"), run.explain(at="2021-05-20T08:00")
    assert "stale" not in fresh.entry["shap"]
    assert "Stale: The newest row of the table mood dated from 2021-05-10 06:00." in str(stale)
    assert list(stale.entry["shap"]["categories"]) == ["Market data", "Outside data"]


def test_each_symbol_has_its_own_metrics(cli):
    options = [f"--set={each}" for each in (*QUICK, "filter.edges=[]", "model.features=onchain.TxCnt")]
    for seed, name in enumerate(["ABC", "XYZ"]):
        as_frame(candles := random_candles(seed, 760)).to_csv(f"{name}USDT.csv")
        daily_table(candles, ["TxCnt"], seed).to_csv(f"{name}.csv")
        options.append(f"--data={name}USDT.csv")
    assert (
        "data.onchain is for a run of one symbol"
        in cli("backtest", *options, "--set=data.onchain=ABC.csv").err
    )
    own = [f"--set=symbols.{name}/USDT.onchain={name}.csv" for name in ("ABC", "XYZ")]
    assert cli("backtest", *options, *own, "--out=run").code == 0
    for seed, view in enumerate(whybt.Run("run").ledger.by_symbol()):
        assert (
            view.candles().outside.column("onchain.TxCnt")[-1]
            == daily_table(candles, ["TxCnt"], seed)["TxCnt"].iloc[-3]
        )


def test_the_first_candles_of_a_stream_may_precede_their_table(tmp_path):
    (tmp_path / "abc.csv").write_text(CLEAN.replace("2021", "2022"))
    candles, _ = joined(CANDLES, DataSettings(onchain=str(tmp_path / "abc.csv")), must_overlap=False)
    assert np.isnan(candles.outside.column("onchain.flow")).all()
    assert "onchain.flow" in candles.outside.names


def test_a_blank_row_is_no_news_and_a_column_that_ends_is_noted(tmp_path):
    (tmp_path / "abc.csv").write_text(
        "time,TxCnt,BlkCnt,ReferenceRate\n2021-01-01,5,1,9\n2021-01-02,6,,9\n2021-01-03,,,9\n"
    )
    candles, notes = joined(CANDLES, DataSettings(onchain=str(tmp_path / "abc.csv")))
    assert candles.outside.column("onchain.TxCnt")[-1] == 6
    assert candles.stale_tables() == {"onchain": START + 3 * DAY}
    assert "onchain.BlkCnt is missing from 2021-01-04 00:00 on." in notes


@pytest.mark.parametrize(("lag", "leaks"), [("0 hours", True), ("1 day", False)])
def test_a_table_that_is_joined_too_early_is_noted(tmp_path, lag, leaks):
    candles = random_candles(seed=2, count=900)
    as_frame(candles)["close"].resample("D").last().rename("price").to_csv(tmp_path / "t.csv")
    _, notes = joined(
        candles, DataSettings(tables={"t": TableSettings(file=str(tmp_path / "t.csv"), lag=lag)})
    )
    assert any(note.startswith("t.price_pct foretells the return") for note in notes) == leaks


def test_another_coins_metrics_are_noted(tmp_path):
    daily_table(CANDLES, ["PriceUSD"]).to_csv(tmp_path / "btc.csv")
    assert "Check that the file is this coin's" in " ".join(
        joined(CANDLES, DataSettings(onchain=str(tmp_path / "btc.csv")))[1]
    )
