"""Write the PDF and Office files of examples/handbook. Its text files are edited by hand.

Needs: pip install openpyxl python-docx python-pptx reportlab
"""

from datetime import date, datetime
from pathlib import Path

import docx
import openpyxl
import pptx
from openpyxl.styles import Font
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate

HANDBOOK = Path(__file__).resolve().parents[1] / "examples" / "handbook"
COMPANY = "Larkfield Instruments"
WRITTEN = datetime(2025, 1, 6, 9)

HOLIDAY_POLICY = {
    "Your allowance": "This holiday policy applies to all staff. You have 25 days of paid holiday "
    "a year, plus the public holidays, and one more day for every two years of service, up to 30. "
    "Part-time staff get the same in proportion to their hours.",
    "Booking": "Book holiday in the staff portal, with notice of twice its length: two weeks for "
    "one week off. Your manager answers within three working days, and gives a reason for any "
    "refusal.",
    "Carrying days over": "The holiday year runs from January to December. You may carry up to "
    "five days into the next year, and must take them by the end of March. The mill closes "
    "between Christmas and New Year, and those days do not come out of your allowance.",
    "Falling ill": "If you fall ill while on holiday, tell your manager on the first day. The "
    "days then count as sick leave, and you can take them again later.",
}
FIRE_SAFETY = {
    "If you find a fire": "Press the nearest red call point and leave. Use an extinguisher only "
    "if you are trained and the way out is behind you. Never put water on a burning battery.",
    "When the alarm sounds": "Leave by the nearest stairs, take your visitors with you, and go to "
    "the assembly point by the footbridge. Do not use the lift. If you cannot manage stairs, wait "
    "in the refuge on the landing and press its intercom.",
    "Tests and drills": "The alarm is tested for ten seconds every Wednesday at eleven. If it "
    "rings for longer, leave. We hold an evacuation drill twice a year, without warning.",
}
PARENTAL_LEAVE = {
    "Who can take it": "Every new parent can, by birth or adoption, from their first day with us. "
    "Tell the People team at least 15 weeks before the child is expected.",
    "Length and pay": "You have 20 weeks on full pay and may add up to 32 unpaid weeks. Take them "
    "in up to three blocks before the child's second birthday. Pension contributions continue "
    "throughout, and you keep earning holiday.",
    "Coming back": "You return to the same job. For the first month you may work four days a "
    "week on full pay. A private room with a fridge is on the first floor.",
}
EXPENSES = {
    "What you can claim": "We repay what you spend to do your job: fares, hotels, meals away from "
    "home and small tools. We do not repay fines or your usual commute. Ask your manager before "
    "you spend more than £250.",
    "How to claim": "Photograph the receipt and enter it in the staff portal within 30 days. A "
    "card slip is not enough, as it does not show the tax. Claims approved by the 15th are paid "
    "with that month's salary.",
    "Travel": "Take the train where the journey is under five hours, in standard class. The "
    "limits for hotels and meals, and the mileage rates, are in the travel rates workbook.",
}
FIRST_MONTH = [
    (
        "Week one: settle in",
        ["Collect your badge and laptop", "Meet your buddy", "Walk the fire exits"],
        "Nobody expects finished work this week.",
    ),
    (
        "Week two: build a weather station",
        ["Spend two days in the workshop", "Calibrate a rain gauge", "Pack it for a customer"],
        "Everyone does this, whatever their job. Safety shoes are provided.",
    ),
    (
        "Weeks three and four: start your own work",
        ["Agree three goals with your manager", "Listen in on support calls"],
        "Probation lasts three months, with a review at the end of each.",
    ),
]
TRAVEL_RATES = {
    "Hotels and meals": [
        ("Destination", "Hotel per night", "Meals per day", "Valid from"),
        ("London", 170, 45, date(2025, 1, 1)),
        ("Rest of the UK", 110, 35, date(2025, 1, 1)),
        ("Europe", 150, 50, date(2025, 4, 1)),
        ("Elsewhere", 180, 60, date(2025, 4, 1)),
    ],
    "Mileage": [
        ("Vehicle", "Rate per mile", "Condition"),
        ("Own car", 0.45, "Must be insured for business use"),
        ("Motorcycle", 0.24, "Must be insured for business use"),
        ("Bicycle", 0.2, "Any work journey but the commute"),
    ],
}


def write_pdf(name, title, author, sections):
    styles = getSampleStyleSheet()
    story = [Paragraph(title, styles["Title"])]
    for heading, text in sections.items():
        story += [Paragraph(heading, styles["Heading2"]), Paragraph(text, styles["BodyText"])]
    path = str(HANDBOOK / name)
    SimpleDocTemplate(path, pagesize=A4, title=title, author=author, subject=COMPANY).build(story)


def describe(properties, title, author):
    properties.title = title
    properties.author = properties.last_modified_by = author
    properties.created = properties.modified = WRITTEN
    properties.comments = ""


def write_docx(name, title, author, sections):
    document = docx.Document()
    describe(document.core_properties, title, author)
    document.sections[0].footer.paragraphs[0].text = f"{COMPANY} staff handbook"
    document.add_heading(title, 0)
    for heading, text in sections.items():
        document.add_heading(heading, 1)
        document.add_paragraph(text)
    document.save(HANDBOOK / name)


def write_pptx(name, title, author, slides):
    deck = pptx.Presentation()
    describe(deck.core_properties, title, author)
    cover = deck.slides.add_slide(deck.slide_layouts[0])
    cover.shapes.title.text, cover.placeholders[1].text = title, COMPANY
    for heading, points, notes in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = heading, "\n".join(points)
        slide.notes_slide.notes_text_frame.text = notes
    deck.save(HANDBOOK / name)


def write_xlsx(name, title, author, sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    properties = workbook.properties
    properties.title, properties.creator, properties.created = title, author, WRITTEN
    for sheet_name, rows in sheets.items():
        sheet = workbook.create_sheet(sheet_name)
        for row in rows:
            sheet.append(row)
        for heading, *cells in sheet.columns:
            heading.font = Font(bold=True)
            sheet.column_dimensions[heading.column_letter].width = 32
            for cell in cells:
                cell.number_format = "d mmmm yyyy" if cell.is_date else '"£"#,##0.00'
    workbook.save(HANDBOOK / name)


if __name__ == "__main__":
    write_pdf("people/holiday-policy.pdf", "Holiday policy", "People team", HOLIDAY_POLICY)
    write_pdf("office/fire-safety.pdf", "Fire safety", "Facilities", FIRE_SAFETY)
    write_docx("people/parental-leave.docx", "Parental leave", "People team", PARENTAL_LEAVE)
    write_docx("finance/expenses.docx", "Expenses policy", "Accounts", EXPENSES)
    write_pptx("people/first-month.pptx", "Your first month", "People team", FIRST_MONTH)
    write_xlsx("finance/travel-rates.xlsx", "Travel rates", "Accounts", TRAVEL_RATES)
