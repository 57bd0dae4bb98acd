#!/usr/bin/python3
"""Writes an invoice as a PDF with a QR code, and as a spreadsheet."""

import sys
from pathlib import Path

import openpyxl
import qrcode
import yaml
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

invoice = yaml.load(Path(sys.argv[1]).read_text(), Loader=yaml.CSafeLoader)
total = sum(line["count"] * line["price"] for line in invoice["lines"])

qrcode.make(f"EUR {total:.2f}").save("/tmp/code.png")
page = Canvas("/tmp/invoice.pdf", invariant=True)
page.drawString(72, 760, f"{invoice['customer']}: {total:.2f}")
page.drawImage(ImageReader("/tmp/code.png"), 72, 620, 120, 120)
page.save()

book = openpyxl.Workbook()
for line in invoice["lines"]:
    book.active.append(list(line.values()))
book.save("/tmp/invoice.xlsx")
print(total, openpyxl.load_workbook("/tmp/invoice.xlsx").active.max_row)
