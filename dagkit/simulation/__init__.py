"""Tables drawn from a graph, and the true effects behind them."""
