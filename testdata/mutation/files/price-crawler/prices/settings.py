BOT_NAME = "prices"
SPIDER_MODULES = ["prices.spiders"]
ITEM_PIPELINES = {"prices.pipelines.InCents": 300}
LOG_LEVEL = "WARNING"
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
