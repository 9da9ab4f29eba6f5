/** The report's one button. */

import { part } from "../dom.js";

part("print").onclick = () => print();
