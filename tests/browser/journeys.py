"""Steps that several browser tests take."""

import io

from playwright.sync_api import expect
from pypdf import PdfReader

FOR_A_JOB = 300_000  # milliseconds


def upload_and_train(tab, path):
    tab.upload(path)
    confirm_and_train(tab)


def confirm_and_train(tab):
    tab.click("Yes, that is right")
    expect(tab.page.locator("h1")).to_have_text("Train")
    tab.click("Train models")
    expect(tab.answer).to_contain_text("C-index", timeout=FOR_A_JOB)


def pdf_pages(content):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]
