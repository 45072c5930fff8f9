"""Features from outside tables, named TABLE.column. The table `onchain` has Coin Metrics' columns."""

import re

from whybt.market.outside import CHANGE, ONCHAIN
from whybt.signals.catalogue.feature import Feature, described

# Coin Metrics' names are built from fixed parts, so metrics that are not listed below can be placed too.
_SUBCATEGORIES = {
    "Adr": "Addresses",
    "NVT|RVT|Vel|SER|NDF": "Economics",
    "Flow|SplyEx(Ntv|USD)": "Exchange",
    "Fee|Rev|Gas": "Fees and revenues",
    "Cap|Price|ROI|Vty|ReferenceRate|volume_": "Market",
    "Diff|Hash": "Mining",
    "Blk": "Network usage",
    "Sply|Iss": "Supply",
    "Tx": "Transactions",
}
# These are the price, or the price times an amount that hardly moves.
_PRICE_AGAIN = re.compile(r"PriceUSD|ReferenceRate(USD|EUR)?|(CapMrkt|CapAct|Sply|Iss)\w*USD")
# Each of these comes in coins (Ntv) and in dollars (USD).
_AMOUNTS = {
    "FeeMean": "Mean fee of a transaction",
    "FeeMed": "Median fee of a transaction",
    "FeeTot": "All fees of the day",
    "Rev": "Miners' revenue: fees and new coins",
    "FlowInEx": "Deposits to known exchanges",
    "FlowOutEx": "Withdrawals from known exchanges",
    "SplyEx": "Supply held by known exchanges",
    "IssCont": "New coins from the regular schedule",
    "IssTot": "All new coins",
    "TxTfrVal": "Value transferred",
    "TxTfrValAdj": "Value transferred, less change and other noise",
    "TxTfrValMean": "Mean value of a transfer",
    "TxTfrValMed": "Median value of a transfer",
}
METRICS = {
    "AdrActCnt": "Addresses that sent or received coins",
    "AdrBalCnt": "Addresses that hold any coins",
    "AdrBal1in1MCnt": "Addresses that hold a millionth of the supply or more",
    "AdrBal1in1BCnt": "Addresses that hold a billionth of the supply or more",
    "NVTAdj": "Market value over the adjusted value transferred",
    "NVTAdj90": "Market value over the 90-day mean of the adjusted value transferred",
    "GasLmtBlk": "Sum of the blocks' gas limits",
    "GasLmtTx": "Sum of the transactions' gas limits",
    "CapMrktCurUSD": "Market value of the current supply",
    "CapMrktEstUSD": "Market value of the estimated circulating supply",
    "CapRealUSD": "Realised value: each coin at its price when it last moved",
    "CapMVRVCur": "Market value over realised value",
    "CapAct1yrUSD": "Market value of the supply that moved within a year",
    "PriceBTC": "Price in bitcoin at the day's end",
    "PriceUSD": "Price in dollars at the day's end",
    "ROI30d": "Percentage return over 30 days",
    "ROI1yr": "Percentage return over a year",
    **{f"VtyDayRet{days}d": f"Deviation of daily log returns over {days} days" for days in (30, 60, 180)},
    "volume_reported_spot_usd_1d": "Spot volume that exchanges report, in dollars",
    "DiffMean": "Mean difficulty of finding a block",
    "HashRate": "Estimated rate at which miners hash",
    "BlkCnt": "Blocks made",
    "BlkSizeByte": "Size of all blocks made, in bytes",
    "BlkSizeMeanByte": "Mean size of a block, in bytes",
    "IssContPctAnn": "Yearly inflation from the regular schedule, in percent",
    "SplyCur": "All coins made so far",
    "SplyFF": "Free float: the supply that is ready to trade",
    "SplyExpFut10yr": "Supply expected in ten years",
    "SplyExpFut10yrCMBI": "Supply expected in ten years, as used in Coin Metrics' indexes",
    **{
        f"SplyAct{span}": f"Supply that moved within {words}"
        for span, words in (("180d", "180 days"), ("1yr", "a year"))
    },
    "SplyActEver": "Supply that has ever moved",
    "SplyAdrTop100": "Supply held by the 100 largest addresses",
    "SplyAdrTop1Pct": "Supply held by the largest 1% of addresses",
    "TxCnt": "Transactions",
    "TxCntSec": "Transactions a second",
    "TxTfrCnt": "Transfers between addresses",
    **{
        stem + suffix: f"{about}, in {unit}"
        for stem, about in _AMOUNTS.items()
        for suffix, unit in (("Ntv", "coins"), ("USD", "dollars"))
    },
}


def is_outside(name: str) -> bool:
    return ":" not in name and bool(re.fullmatch(r"\w+\..+", name))


def outside_feature(name: str) -> Feature:
    table, _, column = name.partition(".")
    measured = column.removesuffix(CHANGE)
    about = (table == ONCHAIN and METRICS.get(measured)) or f"The column {measured} of the table {table}"
    if measured != column:
        about += ": its change from the row before, as a fraction"
    for pattern, subcategory in _SUBCATEGORIES.items():
        if table == ONCHAIN and re.match(pattern, column):
            return described(
                name, subcategory, about, level=bool(_PRICE_AGAIN.fullmatch(column)), complete=False
            )
    return Feature(name, "Outside data", table, table, "index", about, complete=False)


def onchain_features() -> list[Feature]:
    return [outside_feature(f"{ONCHAIN}.{metric}{form}") for metric in METRICS for form in ("", CHANGE)]
