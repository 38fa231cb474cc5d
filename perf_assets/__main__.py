from perf_assets.cli import main

main()
