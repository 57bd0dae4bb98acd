<orders><order amount="3"/><order amount="4"/></orders>
