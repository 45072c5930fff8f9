"""Statistical baselines as providers: persistence, ARIMA and GARCH."""
